"""The table of machine types: cloud, name, architecture, vCPUs, memory in MiB, addressable pods and GPUs."""

import csv
import gzip
import json
import re
from dataclasses import astuple, dataclass
from importlib import metadata
from pathlib import Path

from .repository import git

HEADER = """\
# Written by tools/catalog; do not edit. CREDITS.md names the sources.
# cloud, type, architecture, vCPUs, MiB, and on AWS the pods that its network interfaces can address, and its GPUs
"""

GCE_ARM_FAMILIES = ["a4x", "c4a", "n4a", "t2a"]
# From hetzner.com/cloud: the vCPUs and GiB of each size.
HETZNER = {
    "cax": {11: (2, 4), 21: (4, 8), 31: (8, 16), 41: (16, 32)},
    "ccx": {13: (2, 8), 23: (4, 16), 33: (8, 32), 43: (16, 64), 53: (32, 128), 63: (48, 192)},
    "cpx": {11: (2, 2), 21: (3, 4), 31: (4, 8), 41: (8, 16), 51: (16, 32)}
    | {12: (1, 2), 22: (2, 4), 32: (4, 8), 42: (8, 16), 52: (12, 24), 62: (16, 32)},
    "cx": {11: (1, 2), 21: (2, 4), 31: (2, 8), 41: (4, 16), 51: (8, 32)}
    | {22: (2, 4), 32: (4, 8), 42: (8, 16), 52: (16, 32)}
    | {23: (2, 4), 33: (4, 8), 43: (8, 16), 53: (16, 32)},
}


@dataclass(order=True)
class Machine:
    cloud: str
    name: str
    architecture: str
    cpus: int
    mebibytes: int
    addressable_pods: int = 0
    gpus: int = 0


def aws() -> list[Machine]:
    path = metadata.distribution("moto").locate_file("moto/ec2/resources/instance_types.json.gz")
    machines = []
    for name, own in json.loads(gzip.decompress(Path(str(path)).read_bytes())).items():
        architecture = "arm64" if "arm64" in own["ProcessorInfo"]["SupportedArchitectures"][0] else "amd64"
        network = own["NetworkInfo"]
        pods = network["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2
        size = own["VCpuInfo"]["DefaultVCpus"], own["MemoryInfo"]["SizeInMiB"]
        gpus = sum(max(kind.get("Count", 1), 1) for kind in own.get("GpuInfo", {}).get("Gpus", []))
        machines.append(Machine("aws", name, architecture, *size, pods, gpus))
    return machines


def gce(clone: Path) -> list[Machine]:
    machines = []
    for row in csv.DictReader(git(clone, "show", "HEAD:tools/machinetypes.csv").decode().splitlines(), delimiter=";"):
        architecture = "arm64" if row["NAME"].split("-")[0] in GCE_ARM_FAMILIES else "amd64"
        machines.append(Machine("gce", row["NAME"], architecture, int(row["CPUS"]), int(float(row["MEMORY_GB"]) * 1024)))
    return machines


def azure(clone: Path) -> list[Machine]:
    text = git(clone, "show", "HEAD:cluster-autoscaler/cloudprovider/azure/azure_instance_types.go").decode()
    rows = re.findall(r'InstanceType: +"(\S+)",[^}]*?VCPU: +(\d+),\s+MemoryMb: +(\d+),[^}]*?Architecture: +"(\w+)"', text)
    return [Machine("azure", name, architecture, int(cpus), int(memory)) for name, cpus, memory, architecture in rows]


def hetzner() -> list[Machine]:
    return [
        Machine("hetzner", f"{family}{size}", "arm64" if family == "cax" else "amd64", cpus, gibibytes * 1024)
        for family, sizes in HETZNER.items()
        for size, (cpus, gibibytes) in sizes.items()
    ]


def table(gce_clone: Path, azure_clone: Path) -> str:
    machines = aws() + gce(gce_clone) + azure(azure_clone) + hetzner()
    lines = {"\t".join(map(str, astuple(machine))).lower() for machine in machines}
    return HEADER + "".join(f"{line}\n" for line in sorted(lines))
