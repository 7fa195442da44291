"""Which releases there are, which of them have a row, and how the rows are written."""

import tomllib
import unittest
from pathlib import Path

from .. import history
from ..facts import Key
from ..kubespray import commits
from ..probe import Row, Workload
from ..repository import CatalogError, Release, last_of_each_line, releases
from .upstream import UpstreamTest

RELEASES = [Release(Path(), f"v{version}", version) for version in ["1.0.0", "1.0.1", "1.1.0", "1.2.0"]]
ROW = {"name": "a"}


class Releases(UpstreamTest):
    def test_final_tags_come_in_numeric_order(self) -> None:
        for version in ["1.8.0", "1.10.0", "1.9.10", "1.9.2", "1.11.0-beta.1"]:
            self.release(version)
        found = releases(self.clone, "1.9.0", None)
        self.assertEqual([release.version for release in found], ["1.9.2", "1.9.10", "1.10.0"])
        self.assertEqual([release.version for release in last_of_each_line(found)], ["1.9.10", "1.10.0"])

    def test_a_tag_overtakes_the_preview(self) -> None:
        preview = {"version": "1.1.0", "commit": "abc123"}
        self.release("1.0.0")
        self.assertEqual(releases(self.clone, "1.0.0", preview)[1:], [Release(self.clone, "abc123", "1.1.0", True)])
        tagged = self.release("1.1.0")
        self.assertEqual(releases(self.clone, "1.0.0", preview)[1:], [tagged])

    def test_a_clone_without_tags_is_an_error(self) -> None:
        with self.assertRaisesRegex(CatalogError, "git fetch --tags"):
            releases(self.clone, "1.0.0", None)

    def test_files_are_read_as_of_the_tag(self) -> None:
        files = {"a": "größer\n\n", "empty": "", "b": "no line end"}
        first = self.release("1.0.0", files)
        self.release("1.1.0", {"a": "changed", "new": "x"})
        self.assertEqual(first.read_all(list(files)), files)
        with self.assertRaisesRegex(CatalogError, "v1.0.0 has no new"):
            first.read("new")

    def test_a_commit_belongs_to_the_first_release_that_holds_it(self) -> None:
        found = [self.release("1.0.0")]
        self.release("1.1.0-rc.1")
        found.append(self.release("1.1.0"))
        first, between, last = (commit[:8] for commit in self.git("rev-list", "--reverse", "HEAD").split())
        table = {version: text.split() for version, text in tomllib.loads(commits.catalog(self.clone, found)).items()}
        self.assertEqual(table, {"1.0.0": [first], "1.1.0": sorted([between, last])})


class Ranges(unittest.TestCase):
    def test_a_row_of_every_release_has_no_bounds(self) -> None:
        self.assertEqual(history.with_ranges(RELEASES, [[ROW, ROW], [ROW], [ROW], [ROW]]), [ROW])

    def test_before_is_the_first_release_without_the_row(self) -> None:
        rows = history.with_ranges(RELEASES, [[], [ROW], [ROW], []])
        self.assertEqual(rows, [{"name": "a", "releases": {"since": "1.0.1", "before": "1.2.0"}}])

    def test_a_row_that_comes_back_has_two_ranges(self) -> None:
        rows = history.with_ranges(RELEASES, [[ROW], [], [ROW], [ROW]])
        self.assertEqual([row["releases"] for row in rows], [{"before": "1.0.1"}, {"since": "1.1.0"}])

    def test_a_changed_default_names_the_other(self) -> None:
        def derived(default: str) -> history.Derived:
            setting = {"field": "cpu", "name": "dns_cpu", "default": default}
            return history.Derived("1.30", "1.31", {Key("dns", "Deployment"): Workload("system", settings=[setting])})

        text = history.catalog(RELEASES[:2], [derived("10m"), derived("20m")], {})
        settings = tomllib.loads(text)["workload"][0]["settings"]
        self.assertEqual(
            [(setting["default"], setting["former"], setting["releases"]) for setting in settings],
            [("10m", ["20m"], {"before": "1.0.1"}), ("20m", ["10m"], {"since": "1.0.1"})],
        )


class Toml(unittest.TestCase):
    def test_values_read_back_unchanged(self) -> None:
        row: Row = {
            "example.com/role": "",
            "kubernetes >= 1.24": False,
            "text": 'a "quote", a \\, a\nline and größer',
            "nested": [{"port": 53, "share": 0.5}, {}, []],
        }
        self.assertEqual(tomllib.loads("\n".join(history.array("a.b", [row]))), {"a.b": [row]})

    def test_only_keys_that_need_it_are_quoted(self) -> None:
        self.assertEqual(history.toml({"k8s-app": 1, "a.b": True, "größe": 2}), '{ k8s-app = 1, "a.b" = true, "größe" = 2 }')

    def test_a_character_outside_the_basic_plane_reads_back(self) -> None:
        self.assertEqual(tomllib.loads(f"a = {history.toml('🐳')}"), {"a": "🐳"})

    def test_names_are_sorted_and_wrapped(self) -> None:
        self.assertEqual(history.wrapped("names", set("edcba")), ["names = [", '  "a", "b", "c", "d",', '  "e",', "]"])
