"""The test clusters of kops. What their completed specs have, and their own specs lack, is a default."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import yaml

from ..repository import Release

DIRECTORY = "tests/integration/update_cluster"
SPEC = "in-v1alpha2.yaml"


@dataclass
class Golden:
    written: dict[str, Any]
    completed: dict[str, Any]


def value_at(cluster: Any, path: str) -> Any:
    for key in path.split("."):
        cluster = cluster.get(key) if isinstance(cluster, dict) else None
    return cluster


class Defaults:
    def __init__(self, release: Release) -> None:
        self.goldens = []
        completed = release.matching(rf"{DIRECTORY}/[^/]+/data/.*cluster-completed\.spec_(content|source)")
        written = [f"{path.rsplit('/', 2)[0]}/{SPEC}" for path in completed]
        texts = release.read_all(completed + [path for path in written if path in release.paths])
        for own, output in zip(written, completed, strict=True):
            for document in yaml.load_all(texts.get(own, ""), yaml.CSafeLoader):
                if document and document["kind"] == "Cluster":
                    self.goldens.append(Golden(document, yaml.load(texts[output], yaml.CSafeLoader)))

    def of(self, path: str, section: str, cloud: str | None, is_switch: bool) -> Any:
        """The most common value where the section is there. A figure needs only one witness."""
        votes: Counter[str] = Counter()
        for golden in self.goldens:
            is_witness = value_at(golden.completed, section) is not None and value_at(golden.written, path) is None
            if is_witness and cloud in (None, golden.completed["spec"]["cloudProvider"]):
                value = value_at(golden.completed, path)
                if value is not None or is_switch:
                    votes[json.dumps({} if isinstance(value, dict) else value)] += 1
        return json.loads(votes.most_common(1)[0][0]) if votes else None
