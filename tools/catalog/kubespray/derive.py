"""The facts of one release of kubespray."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .. import facts, markers
from ..facts import Facts, Key
from ..history import Derived, defaults_used
from ..probe import Prober, RenderError, Row, Workload
from ..repository import CatalogError, Release, numbers
from ..switches import OTHER, Given, Variable
from . import chart, jinja
from .jinja import UNDEFINED, Scope, Template

NOTES = tomllib.loads((Path(__file__).parent / "notes.toml").read_text())
# Which templates are rendered, and when. `addonlint render kubespray` follows the same list.
TEMPLATES = tomllib.loads((Path(__file__).parents[3] / "src/distro/kubespray/render/templates.toml").read_text())

ONE_NODE = "one node"
NO_WORKERS = "no plain workers"
CONTROL_PLANE_HOSTS = "control-plane hosts"
AT_LEAST = "kubernetes >= "
ALL_SHAPES = [
    markers.QUANTITY,
    markers.TOLERATIONS,
    markers.SELECTOR,
    markers.AFFINITY,
    markers.RESOURCES,
    markers.NUMBER,
]


@dataclass
class File:
    when: Template
    template: Template


class KubesprayAddon:
    interpolates = True

    def __init__(self, entry: dict[str, Any], files: list[File], scope: Scope, known_words: set[str]) -> None:
        self.name = entry["name"]
        self.reads: dict[str, Variable] = {}
        self.when = jinja.condition(entry["when"])
        self.files = files
        self.scope = scope
        self.fixed = set(entry.get("vars", {})) | set(TEMPLATES["facts"])
        self.known_words = known_words
        self.variables: dict[Template, dict[str, Variable]] = {}

    def evaluate(self, template: Template, given: Given) -> str:
        if template not in self.variables:
            self.variables[template] = self.variables_of(template)
        self.reads.update(self.variables[template])
        if any(name.startswith(AT_LEAST) for name in given):
            oldest = self.scope.value("kube_version_min_required", {})
            given = given | {"kube_version": oldest}
        return self.scope.render(template, with_groups(given))

    def variables_of(self, template: Template) -> dict[str, Variable]:
        variables = {}
        if any("groups" in self.scope.closure(root) for root in template.roots):
            variables = {trait: Variable(trait, False, [True]) for trait in [ONE_NODE, NO_WORKERS]}
        oldest, newest = kubernetes_range(self.scope)
        for bound in template.kubernetes_bounds:
            if numbers(oldest) < numbers(bound) <= numbers(newest):
                variables[AT_LEAST + bound] = Variable(AT_LEAST + bound, True, [False])
        for name in template.names:
            root = name.split(".")[0]
            if root in self.known_words and root not in self.fixed and not re.search(NOTES["not_variables"], root):
                variables[name] = variable(name, self.scope, template)
        return variables

    def is_installed(self, given: Given) -> bool:
        return bool(self.evaluate(self.when, given))

    def render(self, given: Given) -> dict[Key, Facts]:
        try:
            texts = [self.evaluate(file.template, given) for file in self.files if self.evaluate(file.when, given)]
            return self.facts_of(texts)
        # A template may fail in any way on a value of the wrong shape.
        except Exception as error:
            raise RenderError(repr(error)) from error

    def facts_of(self, texts: list[str]) -> dict[Key, Facts]:
        return facts.of_text("\n---\n".join(texts))


class Chart(KubesprayAddon):
    """Its templates are the values of a Helm chart."""

    workloads: list[dict[str, Any]]

    def facts_of(self, texts: list[str]) -> dict[Key, Facts]:
        return chart.facts_of(self.workloads, "".join(texts))


def kubernetes_range(scope: Scope) -> list[str]:
    versions = [numbers(scope.value(name, {})) for name in ["kube_version_min_required", "kube_version"]]
    return [f"{version[0]}.{version[1]}" for version in versions]


def with_groups(given: Given, control_plane_hosts: int = 3) -> Given:
    control_plane = [f"c{number + 1}" for number in range(1 if given.get(ONE_NODE) else control_plane_hosts)]
    workers = control_plane if given.get(ONE_NODE) or given.get(NO_WORKERS) else ["w1", "w2", "w3"]
    everyone = sorted({*control_plane, *workers})
    groups = {"kube_control_plane": control_plane, "etcd": control_plane, "kube_node": workers, "k8s_cluster": everyone}
    return given | {"groups": groups | {"all": everyone}}


def variable(name: str, scope: Scope, template: Template) -> Variable:
    default = scope.value(name, with_groups({}))
    own = Variable(name, None if default is UNDEFINED else default)
    # A limit is compared with "0", which leaves it out.
    if template.choices.get(name) and not name.endswith("_limit"):
        for choice in [*template.choices[name], OTHER]:
            own.add_alternative(choice)
        own.shapes = [markers.TEXT]
    elif isinstance(default, bool) and isinstance(scope.definitions.get(name), str):
        # Its default hangs on other variables.
        return Variable(name, None, [True, False])
    elif isinstance(default, bool):
        own.add_alternative(not default)
    elif isinstance(default, str) and ": " in default:
        own.shapes = [markers.SELECTOR_TEXT]
    elif isinstance(default, list):
        own.shapes = [markers.TOLERATIONS]
    elif isinstance(default, dict):
        own.shapes = [markers.SELECTOR, markers.AFFINITY, markers.RESOURCES]
    elif own.default is None:
        own.shapes = ALL_SHAPES
        own.add_alternative(True)
    else:
        own.shapes = [markers.QUANTITY, markers.NUMBER if str(default).isdigit() else markers.TEXT]
    return own


def variables_of_role(texts: dict[str, str], role: str) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for path, text in texts.items():
        if re.fullmatch(rf"roles/{role}/(defaults|vars)/main(/.*|\.ya?ml)", path):
            variables.update(yaml.load(text, yaml.CSafeLoader) or {})
    return variables


def addons(release: Release, texts: dict[str, str], base: dict[str, Any]) -> list[tuple[Row, KubesprayAddon]]:
    known_words = set(re.findall(r"\w+", "\n".join(texts.values())))
    unlisted = {path for path, text in texts.items() if "/templates/" in path and facts.HAS_KIND.search(text)}
    found: list[tuple[Row, KubesprayAddon]] = []
    for entry in TEMPLATES["addon"] + NOTES["addon"]:
        role = f"roles/{entry['role']}/"
        files = []
        for file in entry["files"]:
            details = {"template": file} if isinstance(file, str) else file
            path = f"{role}templates/{details['template']}"
            if path in texts:
                unlisted.discard(path)
                files.append(File(jinja.condition(details.get("when", "true")), jinja.template(texts[path])))
        if not (files if entry["files"] else any(path.startswith(role) for path in texts)):
            continue
        own = variables_of_role(texts, entry["role"])
        scope = Scope(NOTES["inputs"] | base | own | entry.get("vars", {}))
        if "workloads" in entry:
            addon = Chart(entry, files, scope, known_words)
            addon.workloads = entry["workloads"]
            found.append((entry, addon))
        else:
            found.append((entry, KubesprayAddon(entry, files, scope, known_words)))
    unlisted = {path for path in unlisted if not re.search(NOTES["not_addons"], path)}
    if unlisted:
        raise CatalogError(f"{release.revision}: add these to templates.toml: {', '.join(sorted(unlisted))}")
    return found


def base_variables(texts: dict[str, str]) -> dict[str, Any]:
    """Those that every role sees."""
    base: dict[str, Any] = {"inventory_hostname": "c1", "hostvars": {}} | TEMPLATES["facts"]
    for role in TEMPLATES["base_roles"]:
        base = base | variables_of_role(texts, role) | TEMPLATES["facts"]
    return base


def derive(release: Release) -> Derived:
    texts = release.read_all(release.matching(r"roles/.*\.(ya?ml|j2)"))
    base = base_variables(texts)
    oldest, newest = kubernetes_range(Scope(base))
    derived = Derived(oldest, newest)

    defaults: dict[str, list[Row]] = {}
    for entry, addon in addons(release, texts, base):
        prober = Prober(addon)
        workloads = prober.workloads()
        for key, workload in workloads.items():
            if key in derived.workloads:
                raise CatalogError(f"{release.revision}: two addons of templates.toml define {key}")
            if "unset" in json.dumps([workload.namespace, workload.facts]):
                raise CatalogError(f"{release.revision}: {key} needs a variable that has no default; add it to `inputs`")
            if entry.get("per_host"):
                workload.traits["per_host"] = True
            for note in NOTES["other_variables"]:
                if note["workload"] == key.name:
                    add_conditions_to_settings(workload, note)
            join_settings_of_one_field(workload)
            for note in entry.get("workloads", []):
                if note["name"] == key.name and entry.get("extra_values") in addon.scope.definitions:
                    chart.add_extra_values(workload, note, entry["extra_values"])
            derived.workloads[key] = workload
        for name in sorted(defaults_used(workloads) - defaults.keys() - {ONE_NODE, NO_WORKERS}):
            defaults[name] = default_rows(name, addon.scope)
    derived.defaults = [row for rows in defaults.values() for row in rows]
    for note in NOTES["static_pod"]:
        derived.workloads[Key(note["name"], "Pod")] = static_pod(note)
    return derived


def join_settings_of_one_field(workload: Workload) -> None:
    first_of: dict[tuple[str, str], Row] = {}
    for setting in sorted(workload.settings, key=lambda own: "default" not in own):
        first = first_of.setdefault((setting["field"], json.dumps(setting.get("when"))), setting)
        if first is not setting:
            first["extended_by"] = setting["name"]
    workload.settings = list(first_of.values())


def add_conditions_to_settings(workload: Workload, note: Row) -> None:
    """Under a switch, the template takes its resources from variables with another prefix."""
    for setting in workload.settings:
        if setting["name"].startswith((note["usual_prefix"], note["prefix"])):
            setting["when"] = {note["switch"]: setting["name"].startswith(note["prefix"])}


def default_rows(name: str, scope: Scope) -> list[Row]:
    """The default, after the other values that it has when one thing that it hangs on is changed."""
    usual = scope.value(name, with_groups({}))
    others = {other for own in jinja.templates_in(scope.definitions.get(name)) for other in own.names} - {"groups"}
    if str(scope.value(name, with_groups({}, control_plane_hosts=7))) == "7" != str(usual):
        return [{"name": name, "value": f"${{{CONTROL_PLANE_HOSTS}}}", "when": dict.fromkeys(sorted(others), False)}]
    changes: list[tuple[Row, Given]] = [({ONE_NODE: True}, {ONE_NODE: True})]
    for other in others:
        value = scope.value(other, with_groups({}))
        if value is UNDEFINED or isinstance(value, bool):
            changes.append(({other: value is not True}, {other: value is not True}))
        elif str(value).isdigit():
            changes.append(({other: ["1"]}, {other: 1}))
    rows = []
    for when, given in sorted(changes, key=str):
        if (value := scope.value(name, with_groups(given))) not in (usual, UNDEFINED):
            rows.append({"name": name, "value": value, "when": when})
    return rows if usual in (UNDEFINED, None) or usual is False else [*rows, {"name": name, "value": usual}]


def static_pod(note: dict[str, Any]) -> Workload:
    name = note["name"]
    pod = Workload("kube-system", [{"when": note["when"]} if "when" in note else {}], traits={"judged_only_if_set": True})
    pod.facts.append({"field": "pod.hostNetwork", "value": True})
    pod.facts.append({"field": f"pod.containers[name={name}].image", "value": name})
    for field in ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory"]:
        setting = {"field": f"containers[name={name}].resources.{field}", "name": f"kubeadm_patches/{name}/{field}"}
        default = note["requests"].get(field.removeprefix("requests."))
        pod.settings.append(setting | {"default": default} if default else setting)
    return pod
