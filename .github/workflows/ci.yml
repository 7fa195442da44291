name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions: {}
jobs:
  test:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Let the tests make network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: The action passes the clean fixtures
        uses: ./ # zizmor: ignore[self-repository]
        with:
          binary: target/debug/addonlint
          upload: false
          fail-on: note
          paths: |
            fixtures/kops/clean
            fixtures/kubespray/clean
      - id: faulty
        name: The action finds the faults in the others
        uses: ./ # zizmor: ignore[self-repository]
        with:
          binary: target/debug/addonlint
          upload: false
          fail-on: never
          paths: fixtures/kubespray/faulty
      - run: test "$ERRORS" -gt 0
        env:
          ERRORS: ${{ steps.faulty.outputs.errors }}

  # We release for these too. The tests in tests/suite need a Unix shell, so Windows runs the unit
  # tests and the two commands below.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: cargo test --locked
      - name: A clean cluster passes, and a plan shows an outage
        run: |
          cargo run --locked -- check fixtures/kops/clean fixtures/kubespray/clean --fail-on note
          cargo run --locked -- plan fixtures/kops/tainted --base fixtures/kops/stock --fail-on never |
            grep 'coredns goes from 2 replicas to none'
