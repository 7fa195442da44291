"""Stands in for the Cluster that kops hands to its templates, and records which fields they read."""

import re
from dataclasses import dataclass
from typing import Any

from .. import markers
from ..repository import Release
from ..switches import OTHER, Given, Variable
from .api import Field, Types
from .goldens import Defaults

CLOUD = "spec.cloudProvider"
COMPONENTS = "pkg/model/components"
SHAPES = {
    "resource.Quantity": [markers.QUANTITY],
    "[]corev1.Toleration": [markers.TOLERATIONS],
    "corev1.Affinity": [markers.AFFINITY],
    "corev1.ResourceRequirements": [markers.RESOURCES],
    "map[string]string": [markers.SELECTOR],
}
# These only choose an image.
IMAGE_FIELD = re.compile(r"(?i)(image|imageName|version|registry|tag)$")


@dataclass(frozen=True)
class Struct:
    type: str
    # The Go fields that lead to it, and where v1alpha2 has it.
    go_path: str
    path: str
    cloud: str | None = None


class Choice(str):
    """A text that knows its variable, so that a comparison can add to that variable's alternatives."""

    variable: Variable


ROOT = Struct("ClusterSpec", "", "spec")


class Schema:
    """What the fields of one release are, and their defaults."""

    def __init__(self, release: Release, moves: dict[str, str]) -> None:
        self.internal = Types(release, "pkg/apis/kops")
        self.v1alpha2 = Types(release, "pkg/apis/kops/v1alpha2")
        self.defaults = Defaults(release)
        self.components = release.read_all(release.matching(rf"{COMPONENTS}/\w+\.go"))
        self.moves = moves
        self.variables: dict[str, Variable] = {}

    def path_of(self, owner: Struct, name: str) -> str:
        if f"{owner.go_path}.{name}" in self.moves:
            return self.moves[f"{owner.go_path}.{name}"]
        field = self.v1alpha2.fields_at("ClusterSpec", owner.path).get(name)
        if field is None or field.json == "-":
            field = self.internal.structs[owner.type][name]
        return f"{owner.path}.{field.json}"

    def variable(self, owner: Struct, path: str, field: Field) -> Variable:
        if path not in self.variables:
            self.variables[path] = self.new_variable(owner, path, field)
        return self.variables[path]

    def new_variable(self, owner: Struct, path: str, field: Field) -> Variable:
        type = field.base_type
        is_section = type in self.internal.structs
        default = self.defaults.of(path, owner.path, owner.cloud, is_switch=type not in SHAPES)
        if type == "resource.Quantity" and default is None:
            default = self.default_in_code(owner, path.rsplit(".")[-1])
        if is_section:
            is_there = default is not None or not field.type.startswith("*")
            return Variable(path, is_there, [] if is_there else [True])
        if type == "bool":
            if default is None and field.type == "*bool":
                return Variable(path, None, [True, False])
            return Variable(path, bool(default), [not default])
        if IMAGE_FIELD.search(path):
            return Variable(path, default or (None if field.type.startswith("*") else ""))
        if type.startswith(("int", "uint")):
            return Variable(path, default or (None if field.type.startswith("*") else 0), shapes=[markers.NUMBER])
        if type in self.internal.string_types:
            return Variable(path, default or (None if field.type.startswith("*") else ""), shapes=[markers.TEXT])
        return Variable(path, default or None, shapes=SHAPES.get(type, []))

    def default_in_code(self, owner: Struct, key: str) -> str | None:
        """For an addon that no test cluster of the release turns on."""
        code = self.components.get(f"{COMPONENTS}/{owner.go_path.rsplit('.')[-1].lower()}.go", "")
        default = re.search(rf'(?i)\.{key} == nil.*\{{\n.*MustParse\("(\w+)"\)', code)
        return default[1] if default else None


class Cluster:
    def __init__(self, schema: Schema, given: Given, reads: dict[str, Variable]) -> None:
        self.schema = schema
        self.given = given
        self.reads = reads

    def read(self, variable: Variable) -> Any:
        variable = self.reads.setdefault(variable.name, variable)
        value = self.given.get(variable.name, variable.default)
        if not isinstance(value, str):
            return value
        choice = Choice(value)
        choice.variable = variable
        return choice

    def trait(self, name: str, default: bool = False) -> bool:
        """Something that addonlint works out about the cluster, and that is no field."""
        return bool(self.read(Variable(name, default, [not default])))

    def cloud(self) -> Any:
        return self.read(self.schema.variables.setdefault(CLOUD, Variable(CLOUD, "aws")))

    def at(self, go_path: str) -> Any:
        value: Any = ROOT
        for name in go_path.split("."):
            value = value and self.field(value, name)
        return value

    def field(self, owner: Struct, name: str) -> Any:
        field = self.schema.internal.structs[owner.type][name]
        go_path = f"{owner.go_path}.{name}"
        if owner.go_path == ".CloudProvider":
            cloud = self.schema.internal.constants.get(f"CloudProvider{name}", name.lower())
            return Struct(field.base_type, go_path, "spec", cloud) if equal(self.cloud(), cloud) else None
        if go_path == ".CloudProvider":
            return Struct(field.base_type, go_path, CLOUD)
        path = self.schema.path_of(owner, name)
        value = self.read(self.schema.variable(owner, path, field))
        if field.base_type not in self.schema.internal.structs:
            return value
        is_there = value or any(own is True and name.startswith(f"{path}.") for name, own in self.given.items())
        return Struct(field.base_type, go_path, path, owner.cloud) if is_there else None


def equal(left: Any, right: Any) -> bool:
    for own, other in [(left, right), (right, left)]:
        if isinstance(own, Choice) and type(other) is str and other:
            own.variable.add_alternative(other)
            own.variable.add_alternative(OTHER)
    return bool(left == right)
