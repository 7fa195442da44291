"""Addons that kubespray installs from a Helm chart. The notes say what the chart does by itself."""

from typing import Any

import yaml

from .. import facts
from ..facts import Facts, Key
from ..probe import Row, Workload

RESOURCE_FIELDS = ["limits.cpu", "limits.memory", "requests.cpu", "requests.memory"]


def value_at(values: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def resources_of(note: Row) -> dict[str, str]:
    """For each container, the field of its resources and the key of the chart that sets it."""
    return {f"containers[name={name}].resources": key for name, key in note["containers"].items()}


def facts_of(notes: list[Row], values_file: str) -> dict[Key, Facts]:
    values = yaml.load(values_file, yaml.CSafeLoader) or {}
    found = {}
    for note in notes:
        if not all(value_at(values, switch) for switch in note.get("switches", [])):
            continue
        section = value_at(values, note.get("section", "")) or {}
        fixed: Facts = {f"pod.containers[name={name}].image": name for name in note["containers"]} | note.get("facts", {})
        given = {field: section.get(field) for field in ["affinity", "nodeSelector", "tolerations"]}
        given |= {field: value_at(section, key) for field, key in resources_of(note).items()}
        fixed |= {f"pod.{field}": kept for field, value in given.items() if (kept := facts.without_blanks(value))}
        if "replicas" in section:
            fixed["replicas"] = section["replicas"]
        if "facts" not in note:
            fixed["unknown"] = ["hostNetwork", *(field for field, value in given.items() if value is None)]
        found[Key(note["name"], note["kind"])] = fixed
    return found


def add_extra_values(workload: Workload, note: Row, variable: str) -> None:
    """`variable` is a further values file. It comes last, so it outranks kubespray's own variables."""
    prefix = ".".join(filter(None, [variable, note.get("section")]))
    keys = {field: field for field in ["affinity", "nodeSelector", "tolerations"]}
    keys |= {f"{field}.{part}": f"{key}.{part}" for field, key in resources_of(note).items() for part in RESOURCE_FIELDS}
    for field, key in keys.items():
        setting: Row = {"field": field, "name": f"{prefix}.{key}"}
        fixed = [fact for fact in workload.facts if fact["field"] == f"pod.{field}"]
        # Helm merges maps, and replaces lists.
        if fixed and field == "tolerations":
            workload.facts.remove(fixed[0])
            setting["default"] = fixed[0]["value"]
        elif fixed:
            setting["appends"] = True
        workload.settings.append(setting | {"outranks": True})
    if "opt_out" in note:
        off = {f"{variable}.{switch}": {"not": ["false"]} for switch in note["opt_out"]}
        workload.installed = [row | {"when": row.get("when", {}) | off} for row in workload.installed]
