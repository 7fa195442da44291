"""Holds what addonlint predicts from a source alone against what the distribution really rendered from it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import facts
from .repository import CatalogError, Release

PROJECT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("ADDONLINT", PROJECT / "target/debug/addonlint")).resolve()
MOST_INVENTED = 0.01


@dataclass
class Sample:
    """A directory that holds `source` and `rendered`."""

    name: str
    directory: Path
    flags: list[str]
    # What real nodes run and no render holds, as the distribution builds it on the node.
    never_rendered: list[str]


@dataclass
class Tally:
    real: int = 0
    missed: list[str] = field(default_factory=list)
    invented: list[str] = field(default_factory=list)

    def add(self, sample: Sample, real: set[str], predicted: set[str]) -> None:
        self.real += len(real)
        self.missed += [f"{sample.name}: missed {own}" for own in sorted(real - predicted)]
        self.invented += [f"{sample.name}: invented {own}" for own in sorted(predicted - real)]

    def is_good(self, least_recall: float) -> bool:
        return len(self.missed) <= (1 - least_recall) * self.real and len(self.invented) <= MOST_INVENTED * self.real

    def __str__(self) -> str:
        return f"{self.real - len(self.missed)} of {self.real}, {len(self.invented)} invented"


@dataclass
class Score:
    samples: int = 0
    workloads: Tally = field(default_factory=Tally)
    requests: Tally = field(default_factory=Tally)
    placements: int = 0
    misplaced: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)

    def add(self, sample: Sample) -> None:
        self.samples += 1
        rendered = read_render(sample.directory / "rendered")
        predicted = placements(sample, "source")
        names = {name for name in predicted if name in rendered or name not in sample.never_rendered}
        self.workloads.add(sample, set(rendered), names)
        self.requests.add(sample, lacking_requests(rendered), reported_requests(sample))

        for name, real in placements(sample, "rendered").items():
            if name in predicted:
                self.placements += 1
                if not places_agree(real, predicted[name]):
                    self.misplaced.append(f"{sample.name}: {name} runs on {real}, not on {predicted[name]}")
        for finding in addonlint(sample, "check", ".")["findings"]:
            if finding["rule"] == "stale-render":
                self.stale.append(f"{sample.name}: {finding['message']}")

    def is_good(self, least_recall: float) -> bool:
        is_complete = self.workloads.is_good(least_recall) and self.requests.is_good(least_recall)
        return is_complete and self.samples > 0 and not self.misplaced and not self.stale


@dataclass
class Placement:
    nodes: set[str]
    unknown: set[str]


def places_agree(real: Placement, predicted: Placement) -> bool:
    """A render names no machine type, so the source may know more than it does, but never less."""
    return real.nodes <= predicted.nodes and predicted.nodes | predicted.unknown <= real.nodes | real.unknown


def addonlint(sample: Sample, command: str, path: str) -> Any:
    arguments = [str(BINARY), command, path, "--format", "json", "--all-workloads", *sample.flags]
    result = subprocess.run(arguments, cwd=sample.directory, capture_output=True, text=True, check=False)
    if result.returncode > 1:
        raise CatalogError(f"{sample.name}: {result.stderr}")
    return json.loads(result.stdout)


def placements(sample: Sample, path: str) -> dict[str, Placement]:
    workloads = [own for cluster in addonlint(sample, "placement", path)["clusters"] for own in cluster["workloads"]]
    return {name_of(own["kind"], own["name"]): Placement(set(own["nodes"]), set(own["unknown"])) for own in workloads}


def name_of(kind: str, name: str) -> str:
    # kops ends the name of an etcd pod with its group's.
    return f"{kind}/{'-'.join(name.split('-')[:3]) if name.startswith('etcd-manager-') else name}"


def read_render(directory: Path) -> dict[str, facts.Facts]:
    """Read without addonlint, so that a fault in its reading shows."""
    found = {}
    for path in sorted(path for path in directory.rglob("*") if path.is_file()):
        for key, own in facts.of_text(path.read_text()).items():
            if key.name and key.kind != facts.BUDGET:
                found[name_of(key.kind, key.name)] = own
    return found


def lacking_requests(rendered: dict[str, facts.Facts]) -> set[str]:
    lacking = set()
    for name, own in rendered.items():
        for image in [path for path in own if path.startswith("pod.containers[") and path.endswith("].image")]:
            resources = own.get(image.removesuffix("image") + "resources", {})
            if not {"cpu", "memory"} <= {*resources.get("requests", {}), *resources.get("limits", {})}:
                lacking.add(f"{name}/{image.removeprefix('pod.containers[name=').removesuffix('].image')}")
    return lacking


def reported_requests(sample: Sample) -> set[str]:
    reported = set()
    for finding in addonlint(sample, "check", "source")["findings"]:
        if finding["rule"] == "missing-requests":
            name = name_of(finding["object"]["kind"], finding["object"]["name"])
            if name not in sample.never_rendered:
                reported.add(f"{name}/{finding['container']}")
    return reported


def report(lines: list[Release], samples: Callable[[Release, Path], Iterator[Sample]], least_recall: float) -> None:
    """Prints each difference, and then the table of docs/how-we-check.md."""
    if "ADDONLINT" not in os.environ:
        subprocess.run(["cargo", "build", "--quiet"], cwd=PROJECT, check=True)
    scores = {}
    for release in lines:
        score = scores[release.version] = Score()
        with tempfile.TemporaryDirectory() as scratch:
            for sample in samples(release, Path(scratch)):
                score.add(sample)
        for tally in [score.workloads, score.requests]:
            for difference in tally.missed + tally.invented:
                print(f"{release.version} {difference}")
        for difference in score.misplaced + score.stale:
            print(f"{release.version} {difference}", flush=True)

    print("\n| Release | Clusters | Workloads | Missing requests | Placements that agree | Stale renders |")
    print("| --- | --- | --- | --- | --- | --- |")
    for version, score in scores.items():
        agreeing = f"{score.placements - len(score.misplaced)} of {score.placements}"
        print(f"| {version} | {score.samples} | {score.workloads} | {score.requests} | {agreeing} | {len(score.stale)} |")
    if failed := [version for version, score in scores.items() if not score.is_good(least_recall)]:
        raise CatalogError(f"the catalog is too far from the real output of {', '.join(failed)}")
