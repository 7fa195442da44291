"""The functions of kops's templates and of its addon builder, as far as they bear on facts."""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from ..repository import numbers
from ..switches import Variable
from .cluster import Choice, Cluster, Struct, equal
from .go_template import printed

# A switch of this name is a function that is missing here.
UNKNOWN = "unknown function "
DNS_TYPE = "spec.topology.dns.type"


class Opaque:
    """The result of a function that is missing here. It prints as a word and holds nothing."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.name = name

    def __bool__(self) -> bool:
        return self.cluster.trait(UNKNOWN + self.name)

    def __iter__(self) -> Any:
        return iter([])

    def __str__(self) -> str:
        return "opaque"


def plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def indent(width: int, text: Any) -> str:
    return "\n".join(" " * width + line for line in str(text).split("\n"))


def printf(pattern: str, *arguments: Any) -> str:
    remaining = iter(arguments)
    return re.sub(r"%[sdv]", lambda _: printed(next(remaining)), pattern)


GENERAL: dict[str, Callable[..., Any]] = {
    "GetString": lambda text: text or "",
    "ToJSON": lambda value: json.dumps(plain(value)),
    "ToYAML": lambda value: yaml.dump(plain(value), Dumper=yaml.CSafeDumper),
    "ValueOf": lambda value: value,
    "WithDefaultBool": lambda value, default: default if value is None else value,
    "contains": lambda part, text: part in str(text),
    "eq": lambda value, *others: any([equal(value, other) for other in others]),  # noqa: C419 (each must be seen)
    "indent": indent,
    "join": lambda separator, items: separator.join(map(str, items or [])),
    "joinHostPort": lambda host, port: f"{host}:{port}",
    "len": lambda items: len(items or []),
    "ne": lambda value, other: not equal(value, other),
    "nindent": lambda width, text: "\n" + indent(width, text),
    "not": lambda value: not value,
    "printf": printf,
    "replace": lambda text, old, new: str(text).replace(old, new),
    "ternary": lambda yes, no, condition: yes if condition else no,
    "trimPrefix": lambda prefix, text: text if isinstance(text, Choice) else str(text).removeprefix(prefix),
}


class Functions:
    def __init__(self, cluster: Cluster, kubernetes: tuple[str, str]) -> None:
        self.cluster = cluster
        self.kubernetes = kubernetes
        at = cluster.at
        self.own: dict[str, Callable[..., Any]] = {
            "APIServerNodeRole": self.api_server_node_role,
            "ContainerdSELinuxEnabled": lambda: at("Containerd.SeLinuxEnabled"),
            "ControlPlaneControllerReplicas": lambda _: 2 if cluster.trait("highly available") else 1,
            "DNSControllerPriorityClassName": lambda: at("ExternalDNS.PriorityClassName") or "system-cluster-critical",
            "EnableSQSTerminationDraining": self.is_queue_mode,
            "GetCloudProvider": cluster.cloud,
            "GossipEnabled": lambda: not self.uses_no_dns() and cluster.trait("gossip"),
            "GossipName": lambda: cluster.trait("gossip"),
            "HasHighlyAvailableControlPlane": lambda: cluster.trait("highly available"),
            "HasSnapshotController": lambda: at("SnapshotController.Enabled"),
            "IsControlPlaneMode": lambda: at("Karpenter.Enabled"),
            "IsIPv6Only": lambda: cluster.trait("IPv6 only"),
            "IsKubernetesGTE": self.is_at_least,
            "IsKubernetesLT": lambda version: not self.is_at_least(version),
            "IsQueueMode": self.is_queue_mode,
            "KarpenterEnabled": lambda: at("Karpenter.Enabled"),
            # Feature flags are in the environment of kops, and in no file.
            "KopsFeatureEnabled": lambda _: False,
            "KubeDNS": lambda: at("KubeDNS"),
            "NodeLocalDNSHealthCheck": lambda: "3989",
            "PublishesDNSRecords": lambda: not self.uses_no_dns() and not cluster.trait("gossip"),
            "UseServiceAccountExternalPermissions": lambda: at("IAM.UseServiceAccountExternalPermissions"),
            "UsesNoneDNS": self.uses_no_dns,
            # A user who brings the addon as an object of their own has it checked as that.
            "hasExternalAddon": lambda _: False,
            "semverCompare": self.compare_version,
        }

    def call(self, name: str, arguments: list[Any]) -> Any:
        function = self.own.get(name) or GENERAL.get(name)
        return function(*arguments) if function else Opaque(self.cluster, name)

    def member(self, owner: Any, name: str, arguments: list[Any]) -> Any:
        if isinstance(owner, Struct):
            if name in self.cluster.schema.internal.structs[owner.type]:
                return self.cluster.field(owner, name)
            return self.call(name, arguments)
        if isinstance(owner, dict):
            return owner.get(name[0].lower() + name[1:])
        return owner

    def api_server_node_role(self) -> str:
        # kops asks its APIServerNodes feature flag, without which it refuses a group of role APIServer.
        if self.cluster.trait("a group has API servers"):
            return "node-role.kubernetes.io/api-server"
        return "node-role.kubernetes.io/control-plane" if self.is_at_least("1.24") else "node-role.kubernetes.io/master"

    def uses_no_dns(self) -> bool:
        return equal(self.cluster.read(self.cluster.reads.get(DNS_TYPE) or Variable(DNS_TYPE, "Public")), "None")

    def is_queue_mode(self) -> bool:
        return self.cluster.at("CloudProvider.AWS.NodeTerminationHandler.EnableSQSTerminationDraining") is not False

    def is_at_least(self, version: str) -> bool:
        line = numbers(version)[:2]
        oldest, newest = map(numbers, self.kubernetes)
        if not oldest < line <= newest:
            return line <= oldest
        return self.cluster.trait(f"kubernetes >= {line[0]}.{line[1]}", default=True)

    def compare_version(self, constraint: str, version: Any) -> bool:
        is_lower_bound = constraint.startswith(">")
        if isinstance(version, Choice) and version.variable.name == "spec.kubernetesVersion":
            return self.is_at_least(constraint) == is_lower_bound
        return (not version or numbers(str(version)) >= numbers(constraint)) == is_lower_bound
