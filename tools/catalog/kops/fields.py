"""The v1alpha2 fields of the sections that bear on addons: their types, and the releases that read them."""

import re
from collections import defaultdict

from ..history import array, toml, with_ranges
from ..probe import Row
from ..repository import Release
from .api import Types

API = "pkg/apis/kops/v1alpha2"


def paths_in(api: Types, kind: str, sections: list[str]) -> list[str]:
    paths = api.paths_below(f"{kind}Spec", "spec", depth=1)
    return paths + [path for section in sections for path in api.paths_below(f"{kind}Spec", f"spec.{section}", depth=4)]


def dropped_fields(release: Release) -> set[str]:
    """The Go names of the fields that neither the generated conversion nor the written one carries over."""
    generated, written = release.read_all([f"{API}/zz_generated.conversion.go", f"{API}/conversion.go"]).values()
    dropped = set()
    for struct, body in re.findall(r"^func autoConvert_v1alpha2_(\w+)_To_(.*?)^\}", generated, re.MULTILINE | re.DOTALL):
        for name in re.findall(r"in\.(\w+) opted out of conversion", body):
            if not re.search(rf"\.{name}\b", written):
                dropped.add(f"{struct}.{name}")
    return dropped


def catalog(releases: list[Release], sections: list[str]) -> str:
    lines = ["# The v1alpha2 fields of kops. Written by tools/catalog; do not edit."]
    apis = [Types(release, API) for release in releases]
    dropped = [dropped_fields(release) for release in releases]
    for kind, wanted in [("Cluster", sections), ("InstanceGroup", [])]:
        types: dict[str, dict[str, str]] = defaultdict(dict)
        kept: set[str] = set()
        rows_by_release: list[list[Row]] = []
        for api, dropped_here in zip(apis, dropped, strict=True):
            paths = paths_in(api, kind, wanted)
            rows_by_release.append([{"path": path} for path in paths])
            for path in paths:
                section, _, key = path.rpartition(".")
                fields = api.fields_at(f"{kind}Spec", section)
                struct = next(name for name, candidate in api.structs.items() if candidate is fields)
                name, field = next((name, field) for name, field in fields.items() if field.json == key)
                if types[section].setdefault(key, api.kind_of(field)) != api.kind_of(field):
                    types[section][key] = "any"
                if section == "spec" or f"{struct}.{name}" not in dropped_here:
                    kept.add(path)
        rows = sorted(with_ranges(releases, rows_by_release), key=lambda row: row["path"])
        lines += ["", f"[{kind}]", *array("not_in_all", [row for row in rows if "releases" in row])]
        lines += array("dropped", sorted({row["path"] for row in rows} - kept))
        for section, fields_of_section in sorted(types.items()):
            lines += ["", f"[{kind}.sections.{toml(section)}]"]
            lines += [f"{name} = {toml(kind_of_value)}" for name, kind_of_value in sorted(fields_of_section.items())]
    return "\n".join(lines) + "\n"


def first_releases(names: set[str], older: list[Release]) -> dict[str, Row]:
    """For each setting that came after the first of the `older` releases, the one that brought it."""
    apis = [Types(release, API) for release in older]
    added = {}
    for name in names:
        lacking = [index for index, api in enumerate(apis) if not api.has(name)]
        if lacking and lacking[-1] + 1 < len(older):
            added[name] = {"added_in": older[lacking[-1] + 1].line}
    return added
