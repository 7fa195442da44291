"""Evaluates kubespray's variables and templates, and tells which variables each one uses."""

import copy
import json
import re
from functools import cache
from typing import Any

import jinja2
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar
from jinja2 import meta, nodes

from ..switches import Given


class Unset(jinja2.ChainableUndefined):
    """Stands for what only a user or a host can give, such as a password. No fact hangs on one."""

    def __str__(self) -> str:
        return "unset"


init_plugin_loader()
_ANSIBLE = Templar(DataLoader()).environment
ENVIRONMENT = jinja2.Environment(trim_blocks=True, undefined=Unset, finalize=lambda value: "" if value is None else value)
ENVIRONMENT.filters = _ANSIBLE.filters
ENVIRONMENT.tests = _ANSIBLE.tests
ENVIRONMENT.globals["lookup"] = lambda *_, **__: "looked-up"

UNDEFINED = object()


class Template:
    def __init__(self, text: str) -> None:
        tree = ENVIRONMENT.parse(text)
        self.compiled = ENVIRONMENT.from_string(text)
        self.roots = sorted(meta.find_undeclared_variables(ENVIRONMENT.parse(text)))
        paths = {path for node in tree.find_all((nodes.Name, nodes.Getattr)) if (path := dotted(node))}
        paths = {re.sub(r"\.(items|keys|split|startswith|values)$", "", path) for path in paths}
        paths = {path for path in paths if path.split(".")[0] in self.roots}
        # Variables, and the entries of those that are maps.
        self.names = sorted(path for path in paths if not any(other.startswith(f"{path}.") for other in paths))
        # The versions that Kubernetes's is compared with.
        self.kubernetes_bounds = re.findall(r"kube_(?:major_)?version[^\n]*? is version\(.v?(\d+\.\d+)", text)
        # The texts that each is compared with.
        self.choices: dict[str, list[str]] = {}
        for comparison in tree.find_all(nodes.Compare):
            texts = [own.value for own in comparison.ops[0].find_all(nodes.Const) if isinstance(own.value, str)]
            subject = comparison.expr
            while isinstance(subject, nodes.Filter) and subject.node:
                subject = subject.node
            self.choices.setdefault(dotted(subject) or "", []).extend(texts)


@cache
def template(text: str) -> Template:
    return Template(text)


def condition(expression: str) -> Template:
    return template(f"{{{{ 'yes' if ({expression}) else '' }}}}")


def dotted(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.Getattr) and (owner := dotted(node.node)):
        return f"{owner}.{node.attr}"
    return node.name if isinstance(node, nodes.Name) else None


def templates_in(value: Any) -> list[Template]:
    if isinstance(value, str):
        return [template(value)] if "{" in value else []
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [own for part in parts for own in templates_in(part)]


class Scope:
    """The variables that one role's templates see."""

    def __init__(self, definitions: dict[str, Any]) -> None:
        # A lookup may read or create a file.
        self.definitions = {name: value for name, value in definitions.items() if "lookup(" not in str(value)}
        self.values: dict[str, Any] = {}
        self.closures: dict[str, set[str]] = {}

    def closure(self, root: str) -> set[str]:
        """The variable, and all that its default hangs on."""
        if root not in self.closures:
            self.closures[root] = {root}
            for own in templates_in(self.definitions.get(root)):
                for other in own.roots:
                    self.closures[root] |= self.closure(other)
        return self.closures[root]

    def value(self, name: str, given: Given) -> Any:
        root, *keys = name.split(".")
        relevant = {own: value for own, value in given.items() if own.split(".")[0] in self.closure(root)}
        key = json.dumps([root, relevant], sort_keys=True)
        if key not in self.values:
            try:
                variables = self.with_given(relevant)
                self.values[key] = Templar(DataLoader(), variables).template(variables[root])
            except (AnsibleError, KeyError):
                self.values[key] = UNDEFINED
        value = self.values[key]
        for part in keys:
            value = value.get(part, UNDEFINED) if isinstance(value, dict) else UNDEFINED
        return value

    def with_given(self, given: Given) -> dict[str, Any]:
        variables = dict(self.definitions)
        for name, value in given.items():
            *path, last = name.split(".")
            owner = variables
            for key in path:
                owner[key] = copy.copy(owner[key]) if isinstance(owner.get(key), dict) else {}
                owner = owner[key]
            owner[last] = value
        return variables

    def render(self, own: Template, given: Given) -> str:
        values = {root: self.value(root, given) for root in own.roots}
        return own.compiled.render({root: value for root, value in values.items() if value is not UNDEFINED})
