"""What the probe learns from a template, and the conditions that it writes."""

import textwrap
import unittest
from typing import Any

from ..facts import Key
from ..kubespray import derive, jinja
from ..probe import Prober, Workload
from ..switches import OTHER, Space, Variable

HEAD = """\
kind: Pod
metadata: {name: agent}
spec:
  hostNetwork: true
  containers:
  - name: agent
"""


def probed(container: str, **defaults: Any) -> Workload:
    """The workload of an addon that `enabled` turns on, and whose one container has these lines."""
    text = HEAD + textwrap.indent(textwrap.dedent(container), "    ", lambda line: not line.startswith("{%"))
    file = derive.File(jinja.condition("true"), jinja.template(text))
    defaults |= {"enabled": False, "kube_version_min_required": "1.30.0", "kube_version": "1.31.0"}
    addon = derive.KubesprayAddon({"name": "agent", "when": "enabled"}, [file], jinja.Scope(defaults), set(defaults))
    return Prober(addon).workloads()[Key("agent", "Pod")]


class Probe(unittest.TestCase):
    def test_a_request_becomes_a_setting(self) -> None:
        workload = probed("resources:\n  requests:\n    cpu: {{ agent_cpu }}\n", agent_cpu="25m")
        self.assertEqual(workload.installed, [{"when": {"enabled": True}}])
        field = "containers[name=agent].resources.requests.cpu"
        self.assertEqual(workload.settings, [{"field": field, "name": "agent_cpu", "default": "25m", "interpolated": True}])

    def test_a_port_that_a_switch_adds_to_a_list_keeps_its_variable(self) -> None:
        container = """
            ports:
            - containerPort: 80
            {% if metrics %}
            - containerPort: {{ metrics_port }}
            {% endif %}
            """
        workload = probed(container, metrics=False, metrics_port=9000)
        ports = [(fact["when"], fact["value"]) for fact in workload.facts if fact["field"].endswith(".ports")]
        self.assertEqual(
            ports,
            [
                ({"metrics": False}, [{"containerPort": 80}]),
                ({"metrics": True}, [{"containerPort": 80}, {"containerPort": "${metrics_port}"}]),
            ],
        )

    def test_a_switch_chooses_between_two_variables_of_one_field(self) -> None:
        container = "resources:\n  limits:\n    cpu: {{ fast_cpu if fast else plain_cpu }}\n"
        workload = probed(container, fast=False, fast_cpu="2", plain_cpu="1")
        derive.add_conditions_to_settings(workload, {"switch": "fast", "usual_prefix": "plain_", "prefix": "fast_"})
        derive.join_settings_of_one_field(workload)
        settings = [(setting["name"], setting["when"]) for setting in workload.settings]
        self.assertEqual(settings, [("plain_cpu", {"fast": False}), ("fast_cpu", {"fast": True})])


class Conditions(unittest.TestCase):
    space = Space([Variable("on", False, [True]), Variable("mode", "a", ["b", OTHER])])

    def conditions(self, *wanted: tuple[int, ...]) -> list[dict[str, Any]]:
        return self.space.conditions(set(wanted), set(self.space.points()) - set(wanted))

    def test_a_switch_that_does_not_matter_is_left_out(self) -> None:
        self.assertEqual(self.conditions((1, 0), (1, 1), (1, 2)), [{"on": True}])

    def test_choices_that_include_the_unnamed_are_negated(self) -> None:
        self.assertEqual(self.conditions((1, 0), (1, 2)), [{"on": True, "mode": {"not": ["b"]}}])

    def test_either_of_two_gives_two_conditions(self) -> None:
        self.assertEqual(self.conditions((0, 1), (1, 0), (1, 1), (1, 2)), [{"mode": ["b"]}, {"on": True}])
