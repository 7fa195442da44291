#!/usr/bin/env bash
# Prints the id of a new commit whose pre-commit hooks install the wheel of this version.
# pre-commit always installs the project at a repository's root, and ours builds from source.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' Cargo.toml)
project=$(git hash-object -w --stdin <<TOML
[project]
name = "addonlint-pre-commit"
version = "$version"
dependencies = ["addonlint==$version"]
TOML
)
hooks=$(git hash-object -w .pre-commit-hooks.yaml)
tree=$(printf '100644 blob %s\t%s\n' "$hooks" .pre-commit-hooks.yaml "$project" pyproject.toml | git mktree)
git -c user.name=addonlint -c user.email= commit-tree -m "Hooks that install the wheel of $version" "$tree"
