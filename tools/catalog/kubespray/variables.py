"""Which variables of the addons each release reads, as the tasks and templates mention them."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..history import array, toml, with_ranges, wrapped
from ..repository import CatalogError, Release

DATA = Path(__file__).parents[3] / "src/distro/kubespray"
PREFIXES = tuple(
    prefix
    for addon in tomllib.loads((DATA / "playbook.toml").read_text())["addon_variables"]
    for prefix in addon["prefixes"]
)
DEFINITIONS = re.compile(r"roles/.*/(defaults|vars)/.*")
COMMENT = re.compile(r"^\s*#.*$", re.MULTILINE)
# The playbooks run these roles on the first control-plane host only.
RUN_ONCE = "roles/kubernetes-apps/"


@dataclass
class Variables:
    """Those of one release."""

    defaults: dict[str, list[Any]]
    read: set[str]
    read_once: set[str]
    # For a map, the paths below it that are read. An empty path stands for the whole map.
    paths: dict[str, set[str]]
    sample: dict[str, Any]


def words_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w/-])[a-z]\w+", text))


def definitions_in(text: str) -> dict[str, Any]:
    loaded = yaml.load(text, yaml.CSafeLoader)
    return loaded if isinstance(loaded, dict) else {}


def of_release(release: Release) -> Variables:
    texts = release.read_all(release.matching(r"((roles|playbooks)/.*\.(ya?ml|j2)|[\w-]+\.yml)"))
    texts = {path: text for path, text in texts.items() if "/molecule/" not in path}
    defaults: dict[str, list[Any]] = defaultdict(list)
    readers: dict[str, set[str]] = defaultdict(set)
    for path, text in texts.items():
        if DEFINITIONS.fullmatch(path):
            for name, value in definitions_in(text).items():
                defaults[name].append(value)
        else:
            for word in words_in(text if path.endswith(".j2") else COMMENT.sub("", text)):
                readers[word].add(path)

    # A variable that only the default of an unread one uses is unread too.
    waiting = list(readers)
    while waiting:
        name = waiting.pop()
        # Images are fetched on every host, and the addon works without that.
        paths = {RUN_ONCE} if name == "downloads" else readers[name]
        for word in words_in(" ".join(re.findall(r"\{[{%].*?[%}]\}", str(defaults.get(name, ""))))):
            if not paths <= readers[word]:
                readers[word] |= paths
                waiting.append(word)

    sample: dict[str, Any] = {}
    declared = set(defaults)
    for text in release.read_all(release.matching(r"inventory/sample/group_vars/.*\.yml")).values():
        sample |= definitions_in(text)
        declared.update(re.findall(r"^#? ?(\w+):", text, re.MULTILINE))
    read = {name for name in readers if name.startswith(PREFIXES) and readers[name]}
    read_once = {name for name in read if all(path.startswith(RUN_ONCE) for path in readers[name])}
    defaults |= {name: [] for name in declared - defaults.keys()}
    return Variables(defaults, read, read_once, paths_below(read, "\n".join(texts.values())), sample)


def paths_below(names: set[str], text: str) -> dict[str, set[str]]:
    paths: dict[str, set[str]] = defaultdict(set)
    for name, path, is_test in re.findall(r"(?<![\w./-])(\w+)((?:\.\w+\b(?!\())*)( is (?:not )?(?:un)?defined|:)?", text):
        if name in names and not is_test:
            paths[name].add(path.removeprefix("."))
    return paths


def check_defaults(releases: list[Release], by_release: list[Variables]) -> None:
    """The known faults state the defaults that they rest on. A literal one must be the release's."""
    for stated in tomllib.loads((DATA / "faults.toml").read_text())["defaults"]:
        if stated.keys() != {"name", "value"} or isinstance(stated["value"], dict) or "${" in str(stated["value"]):
            continue
        for release, variables in zip(releases, by_release, strict=True):
            for real in variables.defaults.get(stated["name"], []):
                if real != stated["value"] and "{{" not in str(real):
                    raise CatalogError(f"{release.revision}: {stated['name']} is {real!r} by default; correct faults.toml")


def catalog(releases: list[Release], by_release: list[Variables], older: list[Variables]) -> str:
    lines = ["# Written by tools/catalog; do not edit. `variables.rs` describes the keys.", ""]
    every = [*older, *by_release]
    declared = {name for variables in every for name in variables.defaults if name.startswith(PREFIXES)}
    lines += wrapped("never_read", declared - {name for variables in by_release for name in variables.read})
    read_elsewhere = {name for variables in by_release for name in variables.read - variables.read_once}
    lines += wrapped("read_once", {name for variables in by_release for name in variables.read_once} - read_elsewhere)

    unread_samples = {
        toml({"name": name, "value": value})
        for variables in every
        for name, value in variables.sample.items()
        if name.startswith(PREFIXES) and value is not None and any(name not in other.read for other in by_release)
    }
    lines += ["sample_values = [", *(f"  {row}," for row in sorted(unread_samples)), "]"]

    paths: dict[str, set[str]] = defaultdict(set)
    for variables in by_release:
        for name, below in variables.paths.items():
            paths[name] |= below
    maps = [name for name, below in sorted(paths.items()) if name in declared and "" not in below]
    lines += array("maps", [{"name": name, "paths": sorted(paths[name])} for name in maps])

    by_lifetime: dict[str, set[str]] = defaultdict(set)
    for row in with_ranges(releases, [[{"name": name} for name in variables.read] for variables in by_release]):
        by_lifetime[toml(row.get("releases", {}))].add(row["name"])
    for lifetime, names in sorted(by_lifetime.items()):
        lines += ["", "[[read]]", f"releases = {lifetime}", *wrapped("names", names)]
    return "\n".join(lines) + "\n"
