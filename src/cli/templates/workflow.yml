name: addonlint
on:
  pull_request:
  push:
    branches: [@BRANCH@]
permissions: {}
jobs:
  addonlint:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write # to upload the alerts
      pull-requests: write # to keep the plan in a comment
      actions: read # only a private repository needs this
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: @ACTION@
        with:
          only-new: true # old findings stay alerts, and fail nothing
          comment: true
