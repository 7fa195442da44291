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
