"""The facts of one release of kops."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

import yaml

from .. import facts
from ..facts import Facts, Key
from ..history import Derived, defaults_used
from ..probe import Prober, RenderError, Workload
from ..repository import CatalogError, Release, numbers
from ..switches import Given, Variable
from . import go_template
from .api import Types
from .builder import Builder, Evaluator, Statement
from .cluster import CLOUD, ROOT, Cluster, Schema
from .functions import UNKNOWN, Functions

NOTES = tomllib.loads((Path(__file__).parent / "notes.toml").read_text())
ADDONS = "upup/models/cloudup/resources/addons/"


class KopsAddon:
    """The templates of one directory, or of several that define the same workload."""

    interpolates = False

    def __init__(self, texts: dict[str, str], builder: Builder, schema: Schema, kubernetes: tuple[str, str]) -> None:
        self.name = ", ".join(texts)
        self.reads: dict[str, Variable] = {}
        self.builder = builder
        self.schema = schema
        self.kubernetes = kubernetes
        self.templates = {path.removesuffix(".template"): parsed(path, text) for path, text in texts.items()}
        directories = {path.split("/")[0] for path in texts}
        self.additions: list[Statement] = [own for own in builder.additions if builder.locations(own) & directories]

    def functions(self, given: Given) -> Functions:
        return Functions(Cluster(self.schema, given, self.reads), self.kubernetes)

    def chosen(self, functions: Functions) -> list[str]:
        locations = [Evaluator(self.builder, functions).location(addition) for addition in self.additions]
        return [location for location in locations if location in self.templates]

    def is_installed(self, given: Given) -> bool:
        return bool(self.chosen(self.functions(given)))

    def render(self, given: Given) -> dict[Key, Facts]:
        functions = self.functions(given)
        chosen = self.chosen(functions)
        if len(chosen) > 1:
            raise RenderError("kops refuses a spec with two of these")
        try:
            return facts.of_text(go_template.render(self.templates[chosen[0]], functions, ROOT))
        except (yaml.YAMLError, AttributeError, TypeError) as error:
            raise RenderError(repr(error)) from error


def parsed(path: str, text: str) -> list[go_template.Part]:
    # Most of the text is CRDs, which would be rendered for nothing each time.
    documents = [own for own in facts.SEPARATOR.split(text) if "{{" in own or facts.HAS_KIND.search(own)]
    text = "---".join(documents)
    return go_template.parse(text) if path.endswith(".template") else [text]


def derive(release: Release) -> Derived:
    sources = release.read_all(release.matching(r"upup/pkg/fi/cloudup/apply_cluster\.go"))
    oldest = re.findall(r'OldestSupportedKubernetesVersion = "(\d+\.\d+)', "".join(sources.values()))[0]
    derived = Derived(oldest, release.line)
    schema = Schema(release, NOTES["moves"])
    builder = Builder(release, NOTES["builder_traits"])

    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for path, text in release.read_all(release.matching(rf"{ADDONS}[^/]+/[^/]+\.yaml(\.template)?")).items():
        directory = path.removeprefix(ADDONS).split("/")[0]
        if facts.HAS_KIND.search(text) and re.search(r"/(k8s-|v\d)", path) and directory not in NOTES["not_predicted"]:
            groups[NOTES["same_workloads"].get(directory, directory)][path.removeprefix(ADDONS)] = text
    variables: dict[str, Variable] = {}
    for texts in groups.values():
        addon = KopsAddon(texts, builder, schema, (oldest, release.line))
        if not addon.additions and not any(own in addon.name for own in NOTES["left_behind"]):
            raise CatalogError(f"{release.revision}: nothing is known to install {addon.name}")
        prober = Prober(addon)
        workloads = prober.workloads()
        if twice := workloads.keys() & derived.workloads.keys():
            raise CatalogError(f"{release.revision}: add the directories that define {twice} to `same_workloads`")
        if re.search("<nil>|opaque", repr(workloads)):
            raise CatalogError(f"{release.revision}: a fact of {addon.name} hangs on a value that is not known")
        derived.workloads.update(workloads)
        variables = prober.variables | variables | prober.switches

    for name in sorted(defaults_used(derived.workloads)):
        if name.startswith(UNKNOWN):
            raise CatalogError(f"{release.revision}: a fact hangs on the {name}; add it to functions.py")
        if name.startswith("spec.") and name != CLOUD and variables[name].default:
            derived.defaults.append({"name": name, "value": variables[name].default})
    for note in NOTES["default"]:
        if numbers(release.line) >= numbers(note.get("since", "0")):
            derived.defaults.append({name: value for name, value in note.items() if name != "since"})
    for note in NOTES["optional_before"]:
        if numbers(oldest) < numbers(note["kubernetes"]):
            workload = derived.workloads[Key(note["workload"], "DaemonSet")]
            ways = [f"kubernetes >= {note['kubernetes']}", note["section"]]
            workload.installed = [{"when": row["when"] | {way: True}} for row in workload.installed for way in ways]
    derived.workloads.update(static_pods(release, schema.v1alpha2))
    return derived


def static_pods(release: Release, api: Types) -> dict[Key, Workload]:
    """Go code builds these, so the notes describe them, and each default is looked for in that code."""
    pods = {}
    for note in NOTES["static_pod"]:
        paths = release.matching(note["built_by"])
        code = "".join(release.read_all(paths).values())
        if not paths or note.get("needs", "") not in code:
            continue
        pod = Workload("kube-system", [{"when": note["when"]} if "when" in note else {}], traits=note.get("traits", {}))
        container = f"containers[name={note['container']}]"
        fixed = dict(note.get("requests", {}))
        for resource, default in fixed.items():
            if f'"{default}"' not in code and f"({default.removesuffix('m')}, resource.Milli)" not in code:
                raise CatalogError(f"{release.revision}: {note['name']} no longer requests {default} of {resource}")
        for section, suffix in [("requests", "Request"), ("limits", "Limit")] if "section" in note else []:
            for resource in ["cpu", "memory"]:
                name = f"{note['section']}.{resource}{suffix}"
                if api.has(name):
                    setting = {"field": f"{container}.resources.{section}.{resource}", "name": name}
                    default = fixed.pop(resource, None) if section == "requests" else None
                    pod.settings.append(setting | {"default": default} if default else setting)
        pod.facts.append({"field": "pod.hostNetwork", "value": True})
        pod.facts.append({"field": f"pod.{container}.image", "value": note["container"]})
        if fixed:
            pod.facts.append({"field": f"pod.{container}.resources", "value": {"requests": fixed}})
        pods[Key(note["name"], "Pod")] = pod
    return pods
