"""A small git repository that stands in for a clone of kops or kubespray."""

import os
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from ..repository import Release

# The developer's own config may sign commits or run hooks, and a hook's GIT_DIR names another repository.
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class UpstreamTest(unittest.TestCase):
    def setUp(self) -> None:
        self.clone = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.git("init", "--quiet")

    def git(self, *arguments: str) -> str:
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.clone, env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout

    def release(self, version: str, files: dict[str, str] | None = None) -> Release:
        """Commits these files on top of the earlier ones, and tags the commit."""
        for name, text in (files or {}).items():
            path = self.clone / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", version)
        self.git("tag", f"v{version}")
        return Release(self.clone, f"v{version}", version)
