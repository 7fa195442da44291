name: addonlint
description: Lint the Kubernetes system addons that kops and kubespray render, and raise code-scanning alerts
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Files and directories to check, one to a line. By default the working directory, or the render.
    default: ""
  config:
    description: The config file. By default the nearest addonlint.toml.
    default: ""
  rules:
    description: Directories of Rhai rules, one to a line.
    default: ""
  baseline:
    description: A file of findings to accept.
    default: ""
  nodes:
    description: The output of `kubectl get nodes -o yaml`.
    default: ""
  inventory:
    description: A kubespray inventory. Several, one to a line, merge into one cluster.
    default: ""
  extra-vars:
    description: Ansible's extra variables, as KEY=VALUE or @FILE, one to a line.
    default: ""
  usage:
    description: Files with the output of `kubectl top pods -A --containers`, one to a line.
    default: ""
  kops-version:
    description: The release of kops in use. Quote it, as YAML reads 1.30 as 1.3.
    default: ""
  kubespray-version:
    description: The release of kubespray in use. Quote it, as YAML reads 2.30 as 2.3.
    default: ""
  kubernetes-version:
    description: The cluster's version of Kubernetes, in quotes.
    default: ""
  all-workloads:
    description: Whether to treat every workload as an addon, true or false.
    default: "false"
  render:
    description: Whether to also render Helm charts, kustomizations and kops templates, true or false. It needs helm and kustomize on PATH, as GitHub's runners have them.
    default: "false"
  only:
    description: The only rules to run, one to a line.
    default: ""
  locate:
    description: Where alerts point, source or rendered. By default the source.
    default: ""
  kubespray:
    description: A kubespray checkout to render the inventory with first. Needs its Ansible, and runs the inventory's lookups.
    default: ""
  fail-on:
    description: The lowest level that fails the step, out of error, warning, note and never.
    default: error
  only-new:
    description: Whether only the findings that the change causes fail the step and get annotations, true or false.
    default: "false"
  base:
    description: A git revision or a directory to compare with. By default the base of the pull request.
    default: ""
  comment:
    description: Whether to keep the plan in one comment on the pull request, true or false.
    default: "false"
  token:
    description: For fetching the base, where the checkout lacks it, and for the comment.
    default: ${{ github.token }}
  upload:
    description: Whether to upload the SARIF to code scanning, true or false.
    default: "true"
  category:
    description: The code-scanning category. Give each cluster that is scanned apart its own.
    default: ""
  working-directory:
    description: The directory that the other paths are relative to.
    default: .
  version:
    description: The release to download. By default the action's own version.
    default: ""
  releases-url:
    description: A mirror that serves `vVERSION/ARCHIVE` and its `.sha256`. By default the action's own repository.
    default: ""
  binary:
    description: The path of an addonlint binary to use, instead of downloading one.
    default: ""

outputs:
  sarif-file:
    description: The path of the SARIF file. Empty if the scan could not be done.
    value: ${{ steps.scan.outputs.sarif-file }}
  errors:
    description: The number of errors.
    value: ${{ steps.scan.outputs.errors }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.scan.outputs.warnings }}
  notes:
    description: The number of notes.
    value: ${{ steps.scan.outputs.notes }}
  exit-code:
    description: 0 for clean, 1 for findings, 2 if the scan could not be done.
    value: ${{ steps.scan.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: install
      name: Get addonlint
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_RELEASES_URL: ${{ inputs.releases-url }}
        INPUT_VERSION: ${{ inputs.version }}

    - id: base
      name: Find the base
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/base.sh"
      env:
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        BEFORE_SHA: ${{ github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        IS_FORCED: ${{ github.event.forced }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ONLY_NEW: ${{ inputs.only-new }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - name: Keep downloaded charts between runs
      if: inputs.render == 'true'
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/addonlint-charts
        # A cache is never updated, so each commit saves its own, and starts from the newest.
        key: addonlint-charts-${{ github.sha }}
        restore-keys: addonlint-charts-

    - id: scan
      name: Check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/scan.sh"
      env:
        ADDONLINT: ${{ steps.install.outputs.binary }}
        BASE: ${{ steps.base.outputs.base }}
        MISSING_BASE: ${{ steps.base.outputs.missing }}
        MISSING_BASE_ADVICE: ${{ steps.base.outputs.advice }}
        INPUT_ALL_WORKLOADS: ${{ inputs.all-workloads }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_EXTRA_VARS: ${{ inputs.extra-vars }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_INVENTORY: ${{ inputs.inventory }}
        INPUT_KOPS_VERSION: ${{ inputs.kops-version }}
        INPUT_KUBERNETES_VERSION: ${{ inputs.kubernetes-version }}
        INPUT_KUBESPRAY: ${{ inputs.kubespray }}
        INPUT_KUBESPRAY_VERSION: ${{ inputs.kubespray-version }}
        INPUT_LOCATE: ${{ inputs.locate }}
        INPUT_NODES: ${{ inputs.nodes }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_ONLY_NEW: ${{ inputs.only-new }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_RENDER: ${{ inputs.render }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_UPLOAD: ${{ inputs.upload }}
        INPUT_USAGE: ${{ inputs.usage }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - name: Comment on the pull request
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
      env:
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        SUMMARY: ${{ steps.scan.outputs.summary-file }}
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - name: Upload to code scanning
      if: inputs.upload == 'true' && steps.scan.outputs.sarif-file != ''
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.scan.outputs.sarif-file }}
        checkout_path: ${{ steps.scan.outputs.repository-root }}
        category: ${{ inputs.category }}

    - name: Fail on findings
      shell: bash
      run: exit "$STATUS"
      env:
        STATUS: ${{ steps.scan.outputs.exit-code }}
