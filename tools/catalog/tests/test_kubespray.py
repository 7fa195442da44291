"""Reading kubespray: its templates, the variables that it reads, and its tasks' conditions."""

import tomllib
import unittest
from unittest import mock

from ..kubespray import conditions, jinja, variables, verdicts
from ..repository import CatalogError, Release
from .upstream import UpstreamTest

APP = "roles/kubernetes-apps/example"


class Jinja(unittest.TestCase):
    def test_names_are_paths_without_methods_or_loop_variables(self) -> None:
        template = jinja.template("{% for key, value in pool.labels.items() %}{{ value.x }}{{ size }}{% endfor %}")
        self.assertEqual((template.roots, template.names), (["pool", "size"], ["pool.labels", "size"]))

    def test_choices_are_found_through_filters(self) -> None:
        template = jinja.condition("mode | lower == 'a' or mode in ['b', 'c']")
        self.assertEqual(template.choices, {"mode": ["a", "b", "c"]})

    def test_a_default_follows_the_variables_that_it_uses(self) -> None:
        scope = jinja.Scope({"url": "{{ host }}/x", "host": "{{ name }}.local", "name": "a"})
        self.assertEqual([scope.value("url", given) for given in [{}, {"name": "b"}]], ["a.local/x", "b.local/x"])

    def test_setting_one_entry_of_a_map_keeps_the_rest(self) -> None:
        scope = jinja.Scope({"pool": {"size": 1, "name": "a"}})
        self.assertEqual(scope.value("pool", {"pool.size": 2}), {"size": 2, "name": "a"})
        self.assertEqual(scope.value("pool.size", {}), 1)

    def test_a_lookup_is_never_run(self) -> None:
        scope = jinja.Scope({"home": "{{ lookup('env', 'PATH') }}"})
        self.assertEqual(scope.render(jinja.template("{{ home }}"), {}), "unset")


class Variables(UpstreamTest):
    def test_a_variable_is_read_only_if_a_task_or_template_leads_to_it(self) -> None:
        defaults = """
            metallb_used: "{{ metallb_behind_used }}"
            metallb_unused: "{{ metallb_behind_unused }}"
            """
        files = {
            f"{APP}/defaults/main.yml": defaults,
            f"{APP}/templates/a.yml.j2": "{{ metallb_used }} {{ metallb_everywhere }}",
            f"{APP}/tasks/main.yml": "# metallb_in_comment\n- src: files/metallb_in_path",
            f"{APP}/molecule/test.yml": "- when: metallb_in_test",
            "roles/node/tasks/main.yml": "- when: metallb_everywhere",
        }
        found = variables.of_release(self.release("2.0.0", files))
        self.assertEqual(found.read, {"metallb_used", "metallb_behind_used", "metallb_everywhere"})
        self.assertEqual(found.read_once, {"metallb_used", "metallb_behind_used"})

    def test_a_test_or_a_method_is_no_path_of_a_map(self) -> None:
        text = "{% if pool is defined %}{{ pool.a.b }} {{ pool.c.items() }}{% endif %} {{ whole | to_json }}"
        self.assertEqual(variables.paths_below({"pool", "whole"}, text), {"pool": {"a.b", "c"}, "whole": {""}})

    def test_a_renamed_variable_has_two_lifetimes(self) -> None:
        found = [
            self.release("2.0.0", {f"{APP}/defaults/main.yml": "metallb_dead: 1", f"{APP}/a.j2": "{{ metallb_old }}"}),
            self.release("2.1.0", {f"{APP}/a.j2": "{{ metallb_new }}"}),
        ]
        catalog = tomllib.loads(variables.catalog(found, [variables.of_release(release) for release in found], []))
        self.assertEqual(catalog["never_read"], ["metallb_dead"])
        self.assertEqual(
            [(row["names"], row["releases"]) for row in catalog["read"]],
            [(["metallb_old"], {"before": "2.1.0"}), (["metallb_new"], {"since": "2.1.0"})],
        )

    def test_a_default_that_the_faults_misstate_is_an_error(self) -> None:
        release = self.release("2.0.0", {f"{APP}/defaults/main.yml": "port: 81"})
        (self.clone / "faults.toml").write_text('defaults = [{ name = "port", value = 80 }]')
        with mock.patch.object(variables, "DATA", self.clone), self.assertRaisesRegex(CatalogError, "port is 81 by default"):
            variables.check_defaults([release], [variables.of_release(release)])


class Conditions(UpstreamTest):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(mock.patch.object(conditions, "REVIEWED", self.clone / ".git/reviewed.txt"))
        self.reviewed = self.with_tasks("2.0.0", "- {template: {src: a.j2}, when: [a_enabled, mode == 'x']}")
        conditions.check([self.reviewed], accepts=True)

    def with_tasks(self, version: str, tasks: str) -> Release:
        return self.release(version, {f"{APP}/tasks/main.yml": tasks})

    def new_conditions(self, tasks: str) -> list[str]:
        try:
            conditions.check([self.reviewed, self.with_tasks("2.1.0", tasks)], accepts=False)
        except CatalogError as error:
            return [line.strip().removeprefix(f"{APP}/tasks/main.yml: ") for line in str(error).splitlines()[1:]]
        return []

    def test_a_changed_condition_fails(self) -> None:
        self.assertEqual(self.new_conditions("- {template: {src: a.j2}, when: [a_enabled, mode == 'y']}"), ["mode == 'y'"])

    def test_a_condition_on_an_item_in_a_block_fails(self) -> None:
        self.assertEqual(self.new_conditions("- block: [{loop: [{file: b.yml, condition: b_enabled}]}]"), ["b_enabled"])

    def test_order_spacing_and_tasks_that_install_nothing_pass(self) -> None:
        tasks = "- {template: {src: a.j2}, when: [mode  ==  'x', a_enabled]}\n- {debug: {msg: hi}, when: verbose}"
        self.assertEqual(self.new_conditions(tasks), [])

    def test_only_digests_are_kept(self) -> None:
        self.assertRegex(conditions.REVIEWED.read_text(), r"\A[0-9a-f]{8} [0-9a-f]{8}\n\Z")


class Verdicts(unittest.TestCase):
    def test_only_checks_that_need_no_host_are_kept_with_their_blocks_conditions(self) -> None:
        tasks = [
            {"command": "true"},
            {"assert": {"that": "result.stdout"}},
            {"assert": {"that": "x"}, "when": "inner", "run_once": True},
        ]
        found = list(verdicts.assertions_in([{"block": tasks, "when": ["outer"]}], ["role"]))
        self.assertEqual(found, [{"assert": {"that": "x"}, "when": ["role", "outer", "inner"]}])
