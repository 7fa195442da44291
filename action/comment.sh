#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. It never fails the job, since the step summary
# has the same plan and a fork's token may not write.
set -euo pipefail

skip() {
  echo "::warning title=addonlint::The plan was not posted as a comment, since $1."
  exit 0
}

# Prints the answer. The token goes through a pipe, so it is in no command line and no file.
api() {
  local method=$1 path=$2
  shift 2
  curl --silent --fail --max-time 60 --request "$method" --header "Accept: application/vnd.github+json" \
    --header @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN") "$@" "$GITHUB_API_URL/$path"
}

command -v jq >/dev/null || skip "the runner has no jq"

# Each job of a matrix has a comment of its own.
marker="<!-- addonlint $(printf '%s\n' "$INPUT_CATEGORY" "$INPUT_WORKING_DIRECTORY" "$INPUT_PATHS" | cksum | cut -d' ' -f1) -->"
run=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID

# A failed run replaces the comment too, or an earlier "No addon changes" would stand.
plan() {
  if [[ -f $SUMMARY ]] && grep --quiet --line-regexp '## The rest of the scan' "$SUMMARY"; then
    sed '/^## The rest of the scan$/,$d' "$SUMMARY"
  else
    printf '## addonlint\n\n**Cannot tell what this change does, as no plan could be made.**\n\n'
  fi
}

# GitHub refuses a comment of more than 65,536 characters.
request=$(mktemp "$RUNNER_TEMP/addonlint-comment.XXXXXX")
plan | jq --raw-input --slurp --arg marker "$marker" --arg run "$run" --arg commit "$HEAD_SHA" '
  (if length > 60000 then (.[:60000] | split("\n\n")[:-1] | join("\n\n")) + "\n\n**The rest is left out to fit.**\n\n" else . end)
  | {body: "\($marker)\n\(.)For \($commit). [The run](\($run)) has the whole scan."}' >"$request"

# Anyone can write the marker, so the author counts too. A job's own token has no user to ask for.
author=$(api GET user | jq --raw-output .login) || author=""
comments=repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments
existing=""
for ((page = 1; page <= 50; page++)); do
  listing=$(api GET "$comments?per_page=100&page=$page") || skip "the token may not read the comments"
  existing=$(jq --arg marker "$marker" --arg author "$author" '
    first(.[] | select((.body | startswith($marker)) and (.user.type == "Bot" or .user.login == $author)) | .id)' <<<"$listing")
  if [[ -n $existing ]] || (($(jq length <<<"$listing") < 100)); then break; fi
done

if [[ -n $existing ]]; then
  target=(PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$existing")
else
  target=(POST "$comments")
fi
api "${target[@]}" --data-binary "@$request" >/dev/null ||
  skip "GitHub refused it. The job needs 'pull-requests: write', which a fork's pull request does not get"
