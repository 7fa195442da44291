# The tag goes on a commit that holds the checksums of its own archives. So whoever pins the action
# to that commit pins the binary too.
name: Release
on: workflow_dispatch
permissions: {}
jobs:
  build:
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
      contents: read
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
      - name: Pack
        run: |
          archive=addonlint-$TARGET.tar.gz
          binary=addonlint
          if [[ $TARGET == *windows* ]]; then binary=addonlint.exe; fi
          cp "target/$TARGET/release/$binary" .
          tar -czf "$archive" "$binary" README.md LICENSE-APACHE LICENSE-MIT
          (sha256sum "$archive" || shasum -a 256 "$archive") >"$archive.sha256"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ matrix.target }}
          path: addonlint-*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # to commit the checksums, and to make the release
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          path: ${{ runner.temp }}/archives
          merge-multiple: true
      - name: Commit the checksums, tag and publish
        run: |
          tag=v$(sed -n 's/^version = "\([^"]*\)".*/\1/p' Cargo.toml)
          (cd "$RUNNER_TEMP/archives" && sha256sum -- *.tar.gz) | sed "s|  |  $tag/|" >>action/checksums.txt
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --message "Record the checksums of $tag" action/checksums.txt
          git tag "$tag"
          gh auth setup-git
          git push --atomic origin "HEAD:$GITHUB_REF" "$tag"
          gh release create "$tag" --verify-tag --generate-notes "$RUNNER_TEMP"/archives/*
        env:
          GH_TOKEN: ${{ github.token }}
