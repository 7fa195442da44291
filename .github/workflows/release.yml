name: Release
on:
  push:
    tags: ["v*.*.*"]
permissions: {}
env:
  GH_REPO: ${{ github.repository }}
jobs:
  draft:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to make the release
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: The action looks for the version in Cargo.toml, so the tag must match it
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-latest }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-latest }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # to add the archives
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        run: |
          rustup target add "$TARGET"
          cargo build --release --locked --target "$TARGET"
        env:
          ADDONLINT_REPOSITORY: ${{ github.repository }}
          CC_aarch64_unknown_linux_musl: musl-gcc
      - name: Pack and upload
        run: |
          archive=addonlint-$TARGET.tar.gz
          binary=addonlint
          if [[ $TARGET == *windows* ]]; then binary=addonlint.exe; fi
          cp "target/$TARGET/release/$binary" .
          tar -czf "$archive" "$binary" README.md LICENSE-APACHE LICENSE-MIT
          (sha256sum "$archive" || shasum -a 256 "$archive") >"$archive.sha256"
          gh release upload "$GITHUB_REF_NAME" "$archive" "$archive.sha256"
        env:
          GH_TOKEN: ${{ github.token }}

  # Only now, so that the action never sees a release that lacks an archive.
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # to publish the release
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false
        env:
          GH_TOKEN: ${{ github.token }}
