"""What kubespray really renders: its own templates and defaults, through Ansible, for the inventories of samples.yml."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from ..compare import BINARY, Sample
from ..repository import CatalogError, Release

SAMPLES = yaml.safe_load((Path(__file__).parent / "samples.yml").read_text())
BUILT_BY_KUBEADM = ["Pod/etcd", "Pod/kube-apiserver", "Pod/kube-controller-manager", "Pod/kube-scheduler"]


def samples(release: Release, scratch: Path) -> Iterator[Sample]:
    checkout = scratch / "kubespray"
    checkout.mkdir()
    release.extract(checkout)
    for name, sample in SAMPLES["samples"].items():
        if "needs" in sample and not release.matching(sample["needs"]):
            continue
        directory = scratch / name
        (directory / "source/group_vars").mkdir(parents=True)
        (directory / "source/hosts.ini").write_text(SAMPLES["hosts"])
        (directory / "source/group_vars/all.yml").write_text(yaml.safe_dump(sample["vars"]))
        command = [str(BINARY), "render", "kubespray", "--kubespray", str(checkout), "--any-ansible"]
        command += ["--inventory", "source/hosts.ini", "--output", "rendered"]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        if result.returncode:
            raise CatalogError(f"{release.version} {name}: {result.stderr}")
        yield Sample(name, directory, ["--kubespray-version", release.version], BUILT_BY_KUBEADM)
