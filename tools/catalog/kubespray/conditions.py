"""Fails when kubespray installs an addon under a condition that no maintainer has read.

`templates.toml` restates those conditions by hand, and both the catalog and the render that it is
compared with follow that file. So the comparison alone could not show that one has changed.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..repository import CatalogError, Release

REVIEWED = Path(__file__).parent / "reviewed-conditions.txt"
FILES = r"roles/(kubernetes-apps|network_plugin)(/.*)?/(tasks|meta|vars)/.*\.ya?ml"
# What shows that a task, a dependency or an item of a loop decides whether a manifest is applied.
INSTALLS = re.compile(r"role$|_tasks$|template$|^kube$|^set_fact$|^block$|^file$")


def conditions_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and any(INSTALLS.search(str(key)) for key in node):
        for key in ["when", "condition", "enabled"]:
            clauses = node.get(key, [])
            yield from (" ".join(str(clause).split()) for clause in (clauses if isinstance(clauses, list) else [clauses]))
    for part in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
        yield from conditions_in(part)


def digests(texts: dict[str, str]) -> dict[str, str]:
    """Each condition by its digest, so that none of upstream's text is kept."""
    found = [
        f"{path}: {clause}" for path, text in texts.items() for clause in conditions_in(yaml.load(text, yaml.CSafeLoader))
    ]
    return {hashlib.sha256(condition.encode()).hexdigest()[:8]: condition for condition in found}


def check(releases: list[Release], accepts: bool) -> None:
    found: dict[str, str] = {}
    for release in releases:
        found |= digests(release.read_all(release.matching(FILES)))
    if accepts:
        REVIEWED.write_text(textwrap.fill(" ".join(sorted(found)), 108) + "\n")
    if new := sorted(found[digest] for digest in found.keys() - set(REVIEWED.read_text().split())):
        advice = "bring templates.toml in line with them, then run again with --accept-conditions"
        raise CatalogError("\n  ".join([f"these conditions are new; {advice}:", *new]))
