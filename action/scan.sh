#!/usr/bin/env bash
# Runs the scan, and hands its reports to the runner. The exit status becomes an output, so that
# the upload can come before the failure.
set -euo pipefail

# Ends the script. A scan that is incomplete would close real alerts, so it has no SARIF to upload.
give_up() {
  echo "::error title=addonlint::$1"
  echo "exit-code=2" >>"$GITHUB_OUTPUT"
  exit 0
}

# Adds an argument for each line of the value, after the prefix.
add() {
  while IFS= read -r line; do
    line=${line%$'\r'}
    if [[ -n $line ]]; then arguments+=("$1$line"); fi
  done <<<"$2"
}

# Runs addonlint while the runner ignores workflow commands, and sets `status`.
lint() {
  local token
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  status=0
  "$ADDONLINT" "$@" </dev/null 2>&1 || status=$?
  echo "::$token::"
}

require_boolean() {
  [[ $2 =~ ^(true|false)$ ]] || give_up "The input '$1' must be true or false."
}

require_boolean all-workloads "$INPUT_ALL_WORKLOADS"
require_boolean comment "$INPUT_COMMENT"
require_boolean only-new "$INPUT_ONLY_NEW"
require_boolean render "$INPUT_RENDER"
require_boolean upload "$INPUT_UPLOAD"
if [[ -n $MISSING_BASE ]]; then
  [[ $INPUT_ONLY_NEW == false ]] || give_up "Could not get $MISSING_BASE. $MISSING_BASE_ADVICE"
  echo "Could not get $MISSING_BASE, so the summary has no plan."
fi
cd -- "$INPUT_WORKING_DIRECTORY" || give_up "The input 'working-directory' names no directory."
reports=$(mktemp -d "$RUNNER_TEMP/addonlint.XXXXXX")

arguments=()
add --inventory= "$INPUT_INVENTORY"
add --extra-vars= "$INPUT_EXTRA_VARS"

# Alerts are tracked by path, so the render has the same one in every run.
render=""
if [[ -n $INPUT_KUBESPRAY ]]; then
  [[ -n $INPUT_INVENTORY ]] || give_up "The input 'kubespray' needs the input 'inventory'."
  render=addonlint-rendered
  lint render kubespray "--kubespray=$INPUT_KUBESPRAY" "--output=$render" "${arguments[@]}"
  ((status == 0)) || give_up "The inventory could not be rendered. The log says why."
fi

arguments+=("--fail-on=$INPUT_FAIL_ON")
add --config= "$INPUT_CONFIG"
add --rules= "$INPUT_RULES"
add --baseline= "$INPUT_BASELINE"
add --nodes= "$INPUT_NODES"
add --usage= "$INPUT_USAGE"
add --only= "$INPUT_ONLY"
add --locate= "$INPUT_LOCATE"
add --kops-version= "$INPUT_KOPS_VERSION"
add --kubespray-version= "$INPUT_KUBESPRAY_VERSION"
add --kubernetes-version= "$INPUT_KUBERNETES_VERSION"
if [[ $INPUT_ALL_WORKLOADS == true ]]; then arguments+=(--all-workloads); fi
if [[ $INPUT_RENDER == true ]]; then arguments+=(--render "--chart-cache=$RUNNER_TEMP/addonlint-charts"); fi
arguments+=(--)
add "" "$INPUT_PATHS"
add "" "$render"
sarif=--report=sarif=$reports/addonlint.sarif
others=()
for format in github markdown counts; do
  others+=("--report=$format=$reports/addonlint.$format")
done
if [[ -z $BASE ]]; then
  lint check "$sarif" "${others[@]}" "${arguments[@]}"
elif [[ $INPUT_ONLY_NEW == true ]]; then
  # The upload must hold the old findings too, or GitHub would close alerts that are still true.
  lint check "--base=$BASE" "$sarif" --format=counts "--output=$reports/all.counts" "${arguments[@]}"
  if ((status <= 1)); then lint check "--base=$BASE" --only-new "${others[@]}" "${arguments[@]}"; fi
else
  lint check "--base=$BASE" "$sarif" "${others[@]}" "${arguments[@]}"
  # Paths outside the repository, or in another checkout, have no base. Only the plan needs one.
  if ((status > 1)); then
    lint check "$sarif" "${others[@]}" "${arguments[@]}"
    if ((status <= 1)); then echo "::warning title=addonlint::The base could not be read, so the summary has no plan. The log says why."; fi
  fi
fi

if [[ -f $reports/addonlint.markdown ]]; then cat "$reports/addonlint.markdown" >>"$GITHUB_STEP_SUMMARY"; fi
((status <= 1)) || give_up "The scan could not be done, so nothing is uploaded. The log says why."
cat "$reports/addonlint.github"
{
  cat "$reports/addonlint.counts"
  echo "exit-code=$status"
  echo "summary-file=$reports/addonlint.markdown"
  echo "sarif-file=$reports/addonlint.sarif"
  echo "repository-root=$(git rev-parse --show-toplevel 2>/dev/null || echo "$GITHUB_WORKSPACE")"
} >>"$GITHUB_OUTPUT"
