"""The facts of a manifest: what decides where its pods run and what they reserve, and no more."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

# The value of each field. A field of the pod spec starts with `pod.`.
Facts = dict[str, Any]

BUDGET = "PodDisruptionBudget"
KINDS = ["CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet", BUDGET]
HAS_KIND = re.compile(rf"""^\s{{0,4}}kind: ["']?({"|".join(KINDS)})["']?\s*$""", re.MULTILINE)
SEPARATOR = re.compile(r"^---.*$", re.MULTILINE)

OBJECT_FIELDS = ["replicas", "strategy", "updateStrategy", "minAvailable", "maxUnavailable", "unhealthyPodEvictionPolicy"]
POD_FIELDS = [
    "affinity",
    "dnsPolicy",
    "hostNetwork",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "tolerations",
    "topologySpreadConstraints",
]
# What a template prints for an image that it was not given.
NO_IMAGE = ["", "<nil>", "None", "opaque", "unset"]
PROBES = ["livenessProbe", "readinessProbe", "startupProbe"]
# With these, cluster-proportional-autoscaler sets another workload's replicas.
AUTOSCALER_FLAGS = ("--target=", "--default-params=")


@dataclass(frozen=True, order=True)
class Key:
    name: str
    kind: str


def of_text(text: str) -> dict[Key, Facts]:
    found = {}
    for document in SEPARATOR.split(text):
        if HAS_KIND.search(document):
            found.update(of_document(document))
    return found


@cache
def of_document(text: str) -> dict[Key, Facts]:
    root = yaml.load(text, yaml.CSafeLoader)
    objects = root["items"] if root["kind"] == "List" else [root]
    return {key_of(own): of_object(own) for own in objects if own["kind"] in KINDS}


def key_of(manifest: dict[str, Any]) -> Key:
    return Key(manifest["metadata"].get("name", ""), manifest["kind"])


def of_object(manifest: dict[str, Any]) -> Facts:
    spec = manifest["spec"]
    facts = {"namespace": manifest["metadata"].get("namespace")}
    facts.update({field: spec.get(field) for field in OBJECT_FIELDS})
    if manifest["kind"] == BUDGET:
        facts["selector"] = spec["selector"]
        facts["apiVersion"] = manifest["apiVersion"] if manifest["apiVersion"] != "policy/v1" else None
    elif manifest["kind"] == "Pod":
        facts.update(of_pod(spec))
    else:
        template = spec.get("jobTemplate", manifest)["spec"]["template"]
        facts["labels"] = telling_labels(template)
        facts.update(of_pod(template["spec"]))
    kept = {field: without_blanks(value) for field, value in facts.items()}
    return {field: value for field, value in kept.items() if value is not None}


def telling_labels(template: dict[str, Any]) -> dict[str, str]:
    """Those that a selector may use. The others change with each version."""
    labels = (template.get("metadata") or {}).get("labels") or {}
    return {key: value for key, value in labels.items() if not re.search("version|chart|managed-by", key)}


def of_pod(pod: dict[str, Any]) -> Facts:
    facts = {f"pod.{field}": pod.get(field) for field in POD_FIELDS}
    for section in ["initContainers", "containers"]:
        for container in pod.get(section) or []:
            field = f"pod.{section}[name={container['name']}]"
            own = of_container(container, bool(pod.get("hostNetwork")))
            facts.update({f"{field}.{name}": value for name, value in own.items()})
    return facts


def of_container(container: dict[str, Any], is_on_host_network: bool) -> dict[str, Any]:
    image = re.split("[:@]", str(container.get("image")).rsplit("/", 1)[-1])[0]
    facts = {
        "image": container["name"] if image in NO_IMAGE else image,
        "resources": container.get("resources"),
        "restartPolicy": container.get("restartPolicy"),
    }
    ports = [port for port in container.get("ports") or [] if is_on_host_network or port.get("hostPort")]
    facts["ports"] = [{field: port.get(field) for field in ["containerPort", "hostPort", "protocol"]} for port in ports]
    for probe in PROBES if is_on_host_network else []:
        for action in ["httpGet", "tcpSocket"]:
            target = (container.get(probe) or {}).get(action) or {}
            if isinstance(target.get("port"), int):
                facts[probe] = {action: {"host": target.get("host"), "port": target["port"]}}
    words = [str(word) for word in (container.get("command") or []) + (container.get("args") or [])]
    facts["args"] = [word for word in words if word.startswith(AUTOSCALER_FLAGS)]
    return facts


def without_blanks(value: Any) -> Any:
    """As the API server stores it. An empty selector selects everything, and so stays."""
    if isinstance(value, list):
        return [item for item in map(without_blanks, value) if item is not None] or None
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, part in sorted(value.items()):
        cleaned = part if part == {} and key.endswith("Selector") else without_blanks(part)
        if cleaned is not None:
            kept[key] = cleaned
    return kept or None
