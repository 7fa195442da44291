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
          # The binary is static, so one wheel serves glibc and musl.
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-latest, tags: manylinux2014 musllinux_1_1 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm, tags: manylinux2014 musllinux_1_1 }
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
          read -ra tags <<<"${TAGS:+--compatibility $TAGS}"
          pipx run maturin==1.17.1 build --release --target "$TARGET" --out . "${tags[@]}"
        env:
          TAGS: ${{ matrix.tags }}
          ADDONLINT_REPOSITORY: ${{ github.repository }}
          CC_aarch64_unknown_linux_musl: musl-gcc
      - name: Pack
        run: |
          archive=addonlint-$TARGET.tar.gz
          binary=addonlint
          if [[ $TARGET == *windows* ]]; then binary=addonlint.exe; fi
          cp "target/$TARGET/release/$binary" .
          tar -czf "$archive" "$binary" README.md CREDITS.md LICENSE-APACHE LICENSE-MIT
          (sha256sum "$archive" || shasum -a 256 "$archive") >"$archive.sha256"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ matrix.target }}
          path: |
            addonlint-*.tar.gz*
            addonlint-*.whl

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # to commit the checksums, and to make the release
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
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

  wheels:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push the tag of the pre-commit hooks
      id-token: write # for trusted publishing
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          path: ${{ runner.temp }}/archives
          merge-multiple: true
      # The tag comes last, so that no hook ever asks for a package that is not ours.
      - name: Publish the wheels, and tag the hooks that install them
        run: |
          pipx run uv==0.13.15 publish --trusted-publishing always "$RUNNER_TEMP"/archives/*.whl
          tag=wheel-$(sed -n 's/^version = "\([^"]*\)".*/\1/p' Cargo.toml)
          gh auth setup-git
          git push origin "$(tools/wheel-hook.sh):refs/tags/$tag"
        env:
          GH_TOKEN: ${{ github.token }}
