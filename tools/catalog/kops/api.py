"""kops's API types: the internal ones that its templates see, and v1alpha2, which users write."""

import re
from dataclasses import dataclass

from ..repository import Release

STRUCT = re.compile(r"^type (\w+) struct \{(.*?)^\}|^type (\w+) struct\{\}", re.MULTILINE | re.DOTALL)
FIELD = re.compile(r'^\t(\w+) +(\S+) +`[^`]*json:"([^",]*)', re.MULTILINE)
CONSTANT = re.compile(r'^\t(\w+) +\w* *= "([^"]*)"', re.MULTILINE)
ALIAS = re.compile(r"^(?:type |\t)(\w+) +string$", re.MULTILINE)


@dataclass(frozen=True)
class Field:
    type: str
    json: str

    @property
    def base_type(self) -> str:
        return self.type.lstrip("*")

    @property
    def item_type(self) -> str:
        return self.type.lstrip("*[]")


class Types:
    def __init__(self, release: Release, directory: str) -> None:
        paths = [path for path in release.matching(rf"{directory}/[^/]+\.go") if not re.search("_test|zz_", path)]
        text = "\n".join(release.read_all(paths).values())
        self.constants = dict(CONSTANT.findall(text))
        self.string_types = {"string", *ALIAS.findall(text)}
        self.structs: dict[str, dict[str, Field]] = {}
        for name, body, empty in STRUCT.findall(text):
            self.structs[name or empty] = {own: Field(type, json) for own, type, json in FIELD.findall(body)}

    def fields_at(self, root: str, path: str) -> dict[str, Field]:
        """Those of the struct at a path such as `spec.kubeDNS`. Empty if there is none."""
        fields = self.structs[root]
        for key in path.split(".")[1:]:
            types = [field.item_type for field in fields.values() if field.json == key]
            fields = self.structs.get(types[0], {}) if types else {}
        return fields

    def has(self, path: str) -> bool:
        section, _, key = re.sub(r"\[.*?\]", "", path).rpartition(".")
        return any(field.json == key for field in self.fields_at("ClusterSpec", section).values())

    def kind_of(self, field: Field) -> str:
        """What the field must be in YAML. A type with a decoder of its own, as a quantity has, is "any"."""
        name = field.base_type
        if name.startswith("[]"):
            return "list"
        if name.startswith("map[") or name in self.structs:
            return "map"
        if name in self.string_types:
            return "string"
        return "boolean" if name == "bool" else "integer" if re.fullmatch(r"u?int\d*", name) else "any"

    def paths_below(self, root: str, path: str, depth: int) -> list[str]:
        paths = []
        for field in self.fields_at(root, path).values() if depth else []:
            if field.json != "-":
                paths += [f"{path}.{field.json}", *self.paths_below(root, f"{path}.{field.json}", depth - 1)]
        return paths
