"""Reads an upstream repository from its git objects, so that it needs no work tree."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


class CatalogError(Exception):
    """Upstream has changed in a way that a maintainer must look at."""


def git(repository: Path, *arguments: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], input=given, capture_output=True, check=True).stdout


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])


@dataclass
class Release:
    repository: Path
    revision: str
    version: str
    # Not released yet.
    is_preview: bool = False

    @property
    def line(self) -> str:
        return self.version.rsplit(".", 1)[0]

    @cached_property
    def paths(self) -> list[str]:
        return git(self.repository, "ls-tree", "-r", "--name-only", self.revision).decode().splitlines()

    def matching(self, pattern: str) -> list[str]:
        return [path for path in self.paths if re.fullmatch(pattern, path)]

    def read(self, path: str) -> str:
        return self.read_all([path])[path]

    def read_all(self, paths: list[str]) -> dict[str, str]:
        names = "".join(f"{self.revision}:{path}\n" for path in paths)
        output = git(self.repository, "cat-file", "--batch", given=names.encode())
        texts = {}
        start = 0
        for path in paths:
            end_of_header = output.index(b"\n", start)
            header = output[start:end_of_header].decode()
            if header.endswith("missing"):
                raise CatalogError(f"{self.revision} has no {path}")
            end = end_of_header + 1 + int(header.split()[-1])
            texts[path] = output[end_of_header + 1 : end].decode()
            start = end + 1
        return texts

    def extract(self, directory: Path, *paths: str) -> None:
        archive = git(self.repository, "archive", self.revision, *paths)
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)


def releases(repository: Path, oldest: str, preview: dict[str, str] | None) -> list[Release]:
    """Every final release from `oldest` on, in order, and then the preview."""
    tags = git(repository, "tag").decode().split()
    final = [tag for tag in tags if re.fullmatch(r"v\d+\.\d+\.\d+", tag) and numbers(tag) >= numbers(oldest)]
    found = [Release(repository, tag, tag[1:]) for tag in sorted(final, key=numbers)]
    if not found:
        raise CatalogError(f"{repository} has no tag from {oldest} on; run `git fetch --tags` there")
    if preview and numbers(preview["version"]) > numbers(found[-1].version):
        found.append(Release(repository, preview["commit"], preview["version"], is_preview=True))
    return found


def last_of_each_line(all_releases: list[Release]) -> list[Release]:
    return list({release.line: release for release in all_releases}.values())
