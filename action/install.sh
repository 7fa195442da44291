#!/usr/bin/env bash
# Finds, downloads or builds addonlint, and gives its path as the output `binary`.
set -euo pipefail

fail() {
  echo "::error title=addonlint::$1"
  exit 2
}

use() {
  echo "binary=$(cd -- "$(dirname -- "$1")" && pwd)/$(basename -- "$1")" >>"$GITHUB_OUTPUT"
  exit 0
}

# Prints the HTTP status.
download() {
  curl --silent --show-error --location --retry 3 --max-time 300 --write-out '%{http_code}' \
    --output "$home/$1" --url "$releases/v$version/$1"
}

if [[ -n $INPUT_BINARY ]]; then
  [[ -f $INPUT_BINARY && -x $INPUT_BINARY ]] || fail "The input 'binary' names no executable file."
  use "$INPUT_BINARY"
fi

own_version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
version=${INPUT_VERSION#v}
version=${version:-$own_version}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || fail "The input 'version' must look like 1.2.3."
releases=${INPUT_RELEASES_URL:-${ACTION_REPOSITORY:+$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}}
home=$(mktemp -d "$RUNNER_TEMP/addonlint.XXXXXX")

case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin x86_64") target=x86_64-apple-darwin ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  MINGW*x86_64) target=x86_64-pc-windows-msvc ;;
  *) releases="" ;;
esac

archive=addonlint-${target:-}.tar.gz
# A checksum in the action's own files is pinned with it. One beside the archive could be swapped with that.
pinned=$(awk -v name="v$version/$archive" '$2 == name { print $1 }' "$GITHUB_ACTION_PATH/action/checksums.txt")
if [[ -z $pinned && -z $INPUT_VERSION$INPUT_RELEASES_URL ]]; then releases=""; fi

if [[ -n $releases ]]; then
  status=$(download "$archive") || fail "Could not download $archive."
  if [[ $status == 200 ]]; then
    expected=$pinned
    if [[ -z $pinned ]]; then
      [[ $(download "$archive.sha256") == 200 ]] || fail "The release has no checksum for $archive."
      expected=$(head -c 64 "$home/$archive.sha256")
      echo "::warning title=addonlint::This action has no checksum for $version, so pinning it does not pin that binary."
    fi
    actual=$( (sha256sum 2>/dev/null || shasum -a 256) <"$home/$archive")
    [[ ${actual:0:64} == "$expected" ]] || fail "The checksum of $archive is wrong."
    (cd "$home" && tar -xzf "$archive")
    use "$home/addonlint"
  fi
  [[ $status == 404 ]] || fail "The download of $archive gave HTTP status $status."
fi

[[ $version == "$own_version" ]] || fail "There is no release $version for this runner."
echo "There is no release $version for this runner, so it is built from the action's source."
cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$home"
use "$home/bin/addonlint"
