"""The image versions of each release's addons, and the settings that go into their pods.

A plan needs these and a check does not, so they are in a file of their own.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import yaml

from . import facts
from .history import array, toml, with_ranges, wrapped
from .kops.derive import NOTES as KOPS_NOTES
from .kops.goldens import DIRECTORY
from .kubespray import derive as kubespray
from .kubespray import jinja
from .repository import Release

VERSION = re.compile(r":v?(\d+\.\d+[\w.+-]*)(@.*)?$")
NAME_LINE = re.compile(r"^  name: *(.+?) *$", re.MULTILINE)
IMAGE_LINE = re.compile(r"^[ -]+image: *(.+?) *$", re.MULTILINE)
CHOOSES_IMAGE = re.compile(r"(^|_|\.)(version|image|image_tag|image_repo)$|Image$|imageName$")
# The helpers that Kubernetes puts beside every storage driver. Their version is not the addon's.
SIDECAR = re.compile(r"csi.(attacher|provisioner|resizer|snapshotter)|node.(driver.)?registrar|liveness.?probe")
# Every image depends on these, so they tell nothing about one addon.
COMMON_VARIABLES = re.compile(r"^(kube|docker|quay|gcr|github)_image_repo$|^kube_(major_)?version$|_checksums$|^ansible_")
# A kops section that configures the whole cluster, rather than one addon.
SHARED_SECTIONS = ["spec", "spec.cloudConfig", "spec.networking"]


@dataclass
class Images:
    """Of one release. Both maps are by the name of the workload."""

    versions: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Every setting that some addon's template reads, be it for a pod or for a ConfigMap.
    settings: set[str] = field(default_factory=set)


def version_in(image: str) -> str | None:
    match = VERSION.search(image.strip("\"'"))
    return match[1] if match else None


def main_image(images: list[str]) -> str:
    return next((image for image in images if not SIDECAR.search(image)), images[0])


def of_kops(release: Release) -> Images:
    """Go code chooses most images, so they are taken from the rendered test clusters."""
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    paths = release.matching(rf"{DIRECTORY}/[^/]+/data/.*(-addons-|manifests-).*_(content|source)")
    documents = Counter(part for text in release.read_all(paths).values() for part in facts.SEPARATOR.split(text))
    for document, clusters in documents.items():
        manifest = yaml.load(document, yaml.CSafeLoader) if facts.HAS_KIND.search(document) else {}
        if manifest.get("kind") in ["DaemonSet", "Deployment", "StatefulSet"]:
            containers = manifest["spec"]["template"]["spec"]["containers"]
            votes[manifest["metadata"]["name"]][
                version_in(main_image([container["image"] for container in containers]))
            ] += clusters
    images = Images()
    for name, counted in votes.items():
        version = counted.most_common(1)[0][0]
        if version and name not in KOPS_NOTES["images_by_kubernetes"]:
            images.versions[name] = version
    # The test clusters keep a fixed tag for the images that are built with kops itself.
    images.versions |= dict.fromkeys(KOPS_NOTES["images_of_kops"], release.version)
    return images


def add_kops_inputs(images: Images, addons: dict[str, Any], fields: dict[str, Any]) -> None:
    """A static pod takes its whole section as flags. Of any other, only the image is sure to restart it."""
    sections = fields["Cluster"]["sections"]
    images.settings = {name for name in sections if name != "spec"}
    for workload in addons["workload"]:
        switches = [name for row in workload.get("installed", []) for name in row.get("when", {})]
        names = switches + [setting["name"] for setting in workload.get("settings", [])]
        candidates = {name if name in sections else name.rpartition(".")[0] for name in names}
        for section in candidates & sections.keys() - set(SHARED_SECTIONS):
            if workload.get("built_on_node"):
                images.inputs[workload["name"]].add(section)
            else:
                paths = [f"{section}.{name}" for name in sections[section] if CHOOSES_IMAGE.search(name)]
                owners = KOPS_NOTES["image_owners"]
                images.inputs[workload["name"]].update(
                    path for path in paths if owners.get(path, workload["name"]) == workload["name"]
                )


def of_kubespray(release: Release) -> Images:
    texts = release.read_all(release.matching(r"roles/.*\.(ya?ml|j2)"))
    base = kubespray.base_variables(texts)
    images = Images()
    for entry, addon in kubespray.addons(release, texts, base):
        role = f"roles/{entry['role']}/"
        for path, text in texts.items():
            if path.startswith(f"{role}templates/"):
                images.settings |= variables_in(text, addon.scope)
        for file in entry["files"]:
            text = texts.get(f"{role}templates/{file if isinstance(file, str) else file['template']}", "")
            for document in filter(facts.HAS_KIND.search, facts.SEPARATOR.split(text)):
                add_document(images, document, addon.scope)
        # A chart has its version from one variable, and its values from the role's templates.
        for workload in entry.get("workloads", []) if "version_variable" in entry else []:
            variable = workload.get("version_variable", entry["version_variable"])
            if version := version_in(f":{addon.scope.value(variable, {})}"):
                images.versions[workload["name"]] = version
                images.inputs[workload["name"]].add(variable)
    return images


def variables_in(text: str, scope: jinja.Scope) -> set[str]:
    words = set(re.findall(r"[a-z]\w+", " ".join(re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL))))
    # A variable with no default is known only by the underscore in its name.
    roots = {word for word in words if word in scope.definitions or "_" in word}
    return {name for root in roots for name in scope.closure(root) if not COMMON_VARIABLES.search(name)}


def add_document(images: Images, document: str, scope: jinja.Scope) -> None:
    def filled_in(line: str) -> str:
        # A line may open a block that another line closes.
        return scope.render(jinja.template(re.sub(r"\{%.*?%\}", "", line)), {}).strip("\"'")

    name, lines = NAME_LINE.search(document), IMAGE_LINE.findall(document.split("  containers:", 1)[-1])
    if not name or not lines:
        return
    # Two templates may give a workload the same name, and the first in `templates.toml` is the default.
    workload = filled_in(name[1])
    images.inputs[workload] |= variables_in(document, scope)
    if version := version_in(filled_in(main_image(lines))):
        images.versions.setdefault(workload, version)


def catalog(releases: list[Release], by_release: list[Images], workloads: set[str]) -> str:
    lines = ["# Written by tools/catalog; do not edit. `src/catalog/images.rs` describes the keys.", ""]
    lines += wrapped("addon_settings", {name for images in by_release for name in images.settings})
    for name in sorted(workloads):
        rows = [[{"version": images.versions[name]}] if name in images.versions else [] for images in by_release]
        inputs = {setting for images in by_release for setting in images.inputs.get(name, [])}
        if any(rows) or inputs:
            lines += ["", f"[addon.{toml(name)}]", *array("versions", with_ranges(releases, rows))]
            lines += wrapped("image_settings", {setting for setting in inputs if CHOOSES_IMAGE.search(setting)})
            lines += wrapped("other_settings", {setting for setting in inputs if not CHOOSES_IMAGE.search(setting)})
    return "\n".join(lines) + "\n"
