#!/usr/bin/env bash
# Finds the commit that a pull request or a push changes, and fetches what the checkout lacks of it.
# The output `base` is empty where there is nothing to compare with. Where there is and it cannot be
# had, the output `missing` says so, and `advice` says what to do.
set -euo pipefail

no_base() {
  echo "base=" >>"$GITHUB_OUTPUT"
  exit 0
}

missing() {
  printf 'missing=%s\nadvice=%s\n' "$1" "${2:-Check out with 'fetch-depth: 0'.}" >>"$GITHUB_OUTPUT"
  exit 0
}

has() {
  git cat-file -e "$1^{commit}" 2>/dev/null
}

# The token goes through the environment, so it is in no command line and no file.
git_with_token() (
  # A checkout that kept its credentials has this header already, and two are refused.
  if [[ -n $INPUT_TOKEN ]] && ! git config --get-regexp '^http\..*extraheader$' >/dev/null; then
    credentials=$(printf 'x-access-token:%s' "$INPUT_TOKEN" | base64 | tr -d '\n')
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.$GITHUB_SERVER_URL/.extraheader
    export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $credentials"
  fi
  GIT_TERMINAL_PROMPT=0 git "$@" </dev/null
)

# The first argument is how many commits a shallow checkout gets.
fetch() {
  local depth=()
  if [[ $(git rev-parse --is-shallow-repository) == true ]]; then depth=("--depth=$1"); fi
  shift
  git_with_token fetch --quiet --no-tags --no-recurse-submodules ${depth[@]+"${depth[@]}"} origin "$@"
}

# addonlint gets no token, so what it will read of the base is fetched here. If this fails, it says
# which file or submodule it lacks.
fetch_changed_contents() {
  # To count the changed lines, a partial clone fetches each changed file.
  if [[ $(git config --get remote.origin.promisor) == true ]]; then
    git_with_token diff --no-ext-diff --no-textconv --shortstat "$1" HEAD -- >/dev/null || true
  fi
  cd -- "$(git rev-parse --show-toplevel)"
  while read -r -d '' old_mode _ old_commit _ && IFS= read -r -d '' path; do
    if [[ $old_mode == :160000 && -e $path/.git ]]; then
      (cd -- "$path" && { has "$old_commit" || fetch 1 "$old_commit"; }) || true
    fi
  done < <(git diff-tree -r -z "$1" HEAD --)
}

# Ends the script if the commit can be had.
use() {
  if has "$1" || fetch 1 "$1"; then
    fetch_changed_contents "$1"
    echo "base=$1" >>"$GITHUB_OUTPUT"
    exit 0
  fi
}

# Prints the commit at which HEAD left the given one.
parting_from() {
  git merge-base HEAD "$1" 2>/dev/null || {
    fetch 200 "$1" "$(git rev-parse HEAD)" && git merge-base HEAD "$1"
  }
}

[[ $INPUT_BASE != *$'\n'* ]] || missing "the input 'base'" "Give it on one line."
if [[ -n $INPUT_BASE ]]; then
  echo "base=$INPUT_BASE" >>"$GITHUB_OUTPUT"
  exit 0
fi
[[ -n $BASE_SHA || $INPUT_ONLY_NEW == true ]] || no_base
cd -- "$INPUT_WORKING_DIRECTORY" 2>/dev/null || no_base
git rev-parse --git-dir >/dev/null 2>&1 || missing "the base, as there is no git checkout"

# A shallow commit still names its parents.
read -r first_parent second_parent _ < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' '; echo)

if [[ -n $BASE_SHA ]]; then
  # The default checkout is a merge, whose first parent may be newer than the event's base.
  if [[ $second_parent == "$HEAD_SHA" ]]; then
    use "$first_parent"
    missing "the base of the pull request"
  fi
  # pull_request_target checks out the target branch, and that compared with itself would pass.
  if [[ $GITHUB_EVENT_NAME == pull_request_target || $(git rev-parse HEAD) == "$BASE_SHA" ]] &&
    ! git merge-base --is-ancestor "$HEAD_SHA" HEAD 2>/dev/null; then
    missing "the changes of the pull request, as the checkout is of its target" \
      "Use the event 'pull_request', or check out the head of the pull request."
  fi
  use "$(parting_from "$BASE_SHA" || echo "$BASE_SHA")"
  missing "the base of the pull request"
fi

# A new branch, or a rewritten one, may bring any number of commits, so it is compared with the
# default branch. GitHub gives all zeros as the commit before a new branch.
if [[ $BEFORE_SHA =~ ^0+$ || $IS_FORCED == true ]] && [[ $GITHUB_REF != "refs/heads/$DEFAULT_BRANCH" ]]; then
  if fetch 200 "refs/heads/$DEFAULT_BRANCH" && parting=$(parting_from "$(git rev-parse FETCH_HEAD)"); then
    use "$parting"
  fi
  missing "the commit at which this branch left the default branch"
fi
[[ ! $BEFORE_SHA =~ ^0+$ ]] || no_base
if [[ -n $BEFORE_SHA ]]; then
  use "$BEFORE_SHA"
  missing "the commit before this push" "Run it once without 'only-new', or give the input 'base'."
fi
[[ -n $first_parent ]] || no_base
use "$first_parent"
missing "the commit before this one"
