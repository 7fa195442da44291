"""What kops really renders: the golden files of its integration tests, each beside its spec."""

from collections.abc import Iterator
from pathlib import Path

from ..compare import Sample
from ..repository import Release
from .goldens import DIRECTORY, SPEC

BUILT_ON_THE_NODE = ["Pod/kube-apiserver", "Pod/kube-controller-manager", "Pod/kube-proxy", "Pod/kube-scheduler"]


def samples(release: Release, scratch: Path) -> Iterator[Sample]:
    release.extract(scratch, DIRECTORY)
    for cluster in sorted((scratch / DIRECTORY).iterdir()):
        # A few tests render to no files.
        if not (cluster / SPEC).exists() or not any(cluster.glob("data/*-addons-*")):
            continue
        directory = scratch / "sample" / cluster.name
        (directory / "source").mkdir(parents=True)
        (cluster / SPEC).rename(directory / "source/cluster.yaml")
        (cluster / "data").rename(directory / "rendered")
        yield Sample(cluster.name, directory, ["--kops-version", release.version], BUILT_ON_THE_NODE)
