#!/usr/bin/env bash
# Finds the commit that a pull request or a push changes, and fetches it if the checkout lacks it.
# The output `base` is empty where there is nothing to compare with, and `missing` is set where
# there is and it cannot be had.
set -euo pipefail

give() {
  echo "$1=$2" >>"$GITHUB_OUTPUT"
  exit 0
}

has() {
  git cat-file -e "$1^{commit}" 2>/dev/null
}

# The token goes through the environment, so it is in no command line and no file.
fetch() {
  local depth=() config=()
  if [[ $(git rev-parse --is-shallow-repository) == true ]]; then depth=("--depth=$1"); fi
  shift
  # A checkout that kept its credentials has this header already, and two are refused.
  if [[ -n $INPUT_TOKEN ]] && ! git config --get-regexp '^http\..*extraheader$' >/dev/null; then
    config=(GIT_CONFIG_COUNT=1 "GIT_CONFIG_KEY_0=http.$GITHUB_SERVER_URL/.extraheader"
      "GIT_CONFIG_VALUE_0=AUTHORIZATION: basic $(printf 'x-access-token:%s' "$INPUT_TOKEN" | base64 | tr -d '\n')")
  fi
  (
    for setting in ${config[@]+"${config[@]}"}; do export "${setting?}"; done
    GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules ${depth[@]+"${depth[@]}"} origin "$@"
  )
}

use() {
  if has "$1" || fetch 1 "$1"; then give base "$1"; fi
}

[[ $INPUT_BASE != *$'\n'* ]] || give missing "the input 'base'"
[[ -z $INPUT_BASE ]] || give base "$INPUT_BASE"
[[ -n $BASE_SHA || $INPUT_ONLY_NEW == true ]] || give base ""
cd -- "$INPUT_WORKING_DIRECTORY" 2>/dev/null || give base ""
git rev-parse --git-dir >/dev/null 2>&1 || give missing "the base, as there is no git checkout"

# A shallow commit still names its parents.
read -r first second _ < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' '; echo)

if [[ -n $BASE_SHA ]]; then
  # The default checkout is a merge, whose first parent may be newer than the event's base.
  if [[ $second == "$HEAD_SHA" ]]; then
    use "$first"
  else
    git merge-base HEAD "$BASE_SHA" >/dev/null 2>&1 || fetch 200 "$BASE_SHA" "$(git rev-parse HEAD)" || true
    use "$(git merge-base HEAD "$BASE_SHA" 2>/dev/null || echo "$BASE_SHA")"
  fi
  give missing "the base of the pull request"
fi

# It is all zeros for a new branch, and may be gone after a forced push.
if [[ $BEFORE_SHA =~ [1-9a-f] ]]; then use "$BEFORE_SHA"; fi
[[ -n $first ]] || give base ""
use "$first"
give missing "the commit before this one"
