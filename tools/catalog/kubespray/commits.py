"""The release that each commit belongs to, for a submodule that is not checked out."""

import textwrap
from pathlib import Path

from ..repository import Release, git, last_of_each_line

DIGITS = 8


def between(clone: Path, *revisions: str) -> list[str]:
    return [commit[:DIGITS] for commit in git(clone, "rev-list", "--first-parent", *revisions).decode().split()]


def catalog(clone: Path, releases: list[Release]) -> str:
    """A commit counts as the first release that holds it, as the galaxy.yml in its checkout would say."""
    lines = ["# Written by tools/catalog; do not edit. `release.rs` describes the keys."]
    branches = git(clone, "for-each-ref", "--format=%(refname)").decode().split()
    for index, release in enumerate(releases):
        earlier = [f"^{other.revision}" for other in releases[:index]] or ["--max-count=1"]
        revisions = [release.revision]
        if release in last_of_each_line(releases):
            revisions += [
                branch
                for branch in branches
                if branch.endswith((f"origin/release-{release.line}", f"heads/release-{release.line}"))
            ]
        commits = " ".join(sorted(between(clone, *revisions, *earlier)))
        lines += ["", f'"{release.version}" = """', *textwrap.wrap(commits, 108), '"""']
    return "\n".join(lines) + "\n"
