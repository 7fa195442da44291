"""Joins what each release has into rows that say which releases have them, and writes those as TOML."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from .facts import Key
from .probe import Row, Workload
from .repository import Release

PARAMETER = re.compile(r"\$\{([^}]+)\}")


@dataclass
class Derived:
    """All that is known of one release."""

    oldest_kubernetes: str
    newest_kubernetes: str
    workloads: dict[Key, Workload] = field(default_factory=dict)
    defaults: list[Row] = field(default_factory=list)


def with_ranges(releases: list[Release], rows_by_release: list[list[Row]]) -> list[Row]:
    """One row for each unbroken run of releases. The first and the last release give no bound."""
    indices: dict[str, list[int]] = defaultdict(list)
    for index, rows in enumerate(rows_by_release):
        for text in dict.fromkeys(json.dumps(row) for row in rows):
            indices[text].append(index)
    joined = []
    for text, own in indices.items():
        for first in [index for index in own if index - 1 not in own]:
            after = next(index for index in range(first, len(releases) + 1) if index not in own)
            row = json.loads(text)
            bounds = {}
            if first > 0:
                bounds["since"] = releases[first].version
            if after < len(releases):
                bounds["before"] = releases[after].version
            joined.append(row | {"releases": bounds} if bounds else row)
    return joined


def catalog(releases: list[Release], derived: list[Derived], notes: dict[str, Any]) -> str:
    lines = ["# Written by tools/catalog; do not edit. `src/catalog/workload.rs` describes the keys.", ""]
    summaries = []
    for release, own in zip(releases, derived, strict=True):
        summary: Row = {"version": release.version, "kubernetes": [own.oldest_kubernetes, own.newest_kubernetes]}
        summaries.append(summary | {"is_preview": True} if release.is_preview else summary)
    lines += array("releases", summaries)
    defaults = with_ranges(releases, [own.defaults for own in derived])
    lines += array("defaults", sorted(defaults, key=lambda row: (row["name"], "when" not in row)))

    identities = {(key, workload.namespace) for own in derived for key, workload in own.workloads.items()}
    for key, namespace in sorted(identities):
        history = [own.workloads.get(key, Workload(namespace)) for own in derived]
        history = [own if own.namespace == namespace else Workload(namespace) for own in history]
        lines += ["", "[[workload]]"]
        head: Row = {"name": key.name, "kind": key.kind, "namespace": namespace}
        for workload in history:
            head.update(workload.traits)
        lines += [f"{name} = {toml(value)}" for name, value in head.items()]
        facts = with_ranges(releases, [own.facts for own in history])
        order = list(dict.fromkeys(fact["field"] for fact in facts))
        facts.sort(key=lambda fact: order.index(fact["field"]))
        settings = with_ranges(releases, [own.settings for own in history])
        lines += array("installed", with_ranges(releases, [own.installed for own in history]))
        lines += array("counted_by", with_ranges(releases, [counting_variables(own) for own in history]))
        lines += array("facts", facts)
        lines += array("settings", finished(settings, facts, notes))
    return "\n".join(lines) + "\n"


def counting_variables(workload: Workload) -> list[Row]:
    """Those that give its replicas or, if it is an autoscaler, its target's."""
    values = [row["value"] for row in workload.facts if row["field"] == "replicas" or row["field"].endswith(".args")]
    return [{"name": name} for name in PARAMETER.findall(json.dumps(values))]


def finished(settings: list[Row], facts: list[Row], notes: dict[str, Any]) -> list[Row]:
    """Adds what tells a render of another release from a stale one."""
    rows = []
    for setting in sorted(settings, key=lambda own: own["field"]):
        namesakes = [other for other in settings if other["name"] == setting["name"]]
        defaults = [other["default"] for other in namesakes if "default" in other]
        defaults += notes.get("older_defaults", {}).get(setting["name"], [])
        former = {json.dumps(default): default for default in defaults if default != setting.get("default")}
        fixed = [fact["value"] for fact in facts if fact["field"] == f"pod.{setting['field']}"]
        extras = {"former": list(former.values()), "stock": stock(setting["field"], fixed, notes)}
        extras |= notes.get("settings", {}).get(setting["name"], {})
        rows.append(setting | {name: value for name, value in extras.items() if value})
    return rows


def stock(name: str, fixed: list[Any], notes: dict[str, Any]) -> list[str]:
    if name == "tolerations" and fixed:
        keys = {toleration.get("key", "*") for tolerations in fixed for toleration in tolerations}
        return sorted(keys | set(notes.get("older_tolerations", [])))
    return list(notes["stock_affinity"]) if name == "affinity" else []


def array(name: str, rows: list[Any]) -> list[str]:
    return [f"{toml_key(name)} = [", *(f"  {toml(row)}," for row in rows), "]"] if rows else []


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else toml(name)


def toml(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{toml_key(name)} = {toml(part)}" for name, part in value.items())
        return f"{{ {entries} }}" if entries else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    # JSON escapes some characters as surrogate pairs, which TOML refuses.
    return json.dumps(value, ensure_ascii=False)


def defaults_used(workloads: dict[Key, Workload]) -> set[str]:
    """The names of the switches and parameters in these workloads' rows."""
    names: set[str] = set()
    for workload in workloads.values():
        for row in workload.installed + workload.facts:
            names.update(row.get("when", {}))
            names.update(PARAMETER.findall(json.dumps(row.get("value"))))
    return names


def wrapped(key: str, names: set[str]) -> list[str]:
    quoted = [f"{toml(name)}," for name in sorted(names)]
    return [f"{key} = [", *("  " + " ".join(quoted[at : at + 4]) for at in range(0, len(quoted), 4)), "]"] if names else []
