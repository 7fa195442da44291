"""Reading kops: its templates, its API types, and what a template makes of a spec."""

import tomllib
import unittest
from typing import Any

from ..kops import fields, go_template
from ..kops.api import Types
from ..kops.cluster import Cluster, Schema
from ..kops.functions import GENERAL, Functions
from ..switches import Given
from .upstream import UpstreamTest


class MapHost:
    def call(self, name: str, arguments: list[Any]) -> Any:
        return GENERAL[name](*arguments)

    def member(self, owner: Any, name: str, arguments: list[Any]) -> Any:
        return owner[name]


def render(text: str, **root: Any) -> str:
    return go_template.render(go_template.parse(text), MapHost(), root)


class Templates(unittest.TestCase):
    def test_a_dash_trims_only_its_own_side(self) -> None:
        self.assertEqual(render("a \n{{- .X }} b {{ .X -}} \n c", X=1), "a1 b 1c")

    def test_a_comment_prints_nothing(self) -> None:
        self.assertEqual(render("a{{/* if .X */}}b"), "ab")

    def test_one_end_closes_a_chain_of_else_if(self) -> None:
        text = '{{ if eq .X "a" }}A{{ else if eq .X "b" "c" }}B{{ else }}Z{{ end }}.'
        self.assertEqual([render(text, X=value) for value in "abcd"], ["A.", "B.", "B.", "Z."])

    def test_with_moves_the_dot_and_not_the_root(self) -> None:
        text = "{{ with .Inner }}{{ .X }}{{ $.X }}{{ else }}{{ .X }}{{ end }}"
        self.assertEqual([render(text, X=1, Inner=inner) for inner in [{"X": 2}, None]], ["21", "1"])

    def test_range_takes_a_map_in_the_order_of_its_keys(self) -> None:
        text = "{{ range $key, $value := .X }}{{ $key }}={{ $value }};{{ end }}"
        self.assertEqual(render(text, X={"b": 2, "a": 1}), "a=1;b=2;")

    def test_one_variable_of_a_range_is_the_item(self) -> None:
        self.assertEqual(render("{{ range $item := .X }}{{ $item }}{{ end }}", X=["p", "q"]), "pq")

    def test_or_gives_a_value_and_stops_there(self) -> None:
        self.assertEqual([render('{{ or .Port "80" .Missing }}', Port=port) for port in [0, 81]], ["80", "81"])

    def test_a_piped_value_is_the_last_argument(self) -> None:
        self.assertEqual(render('{{ .X | printf "%s|%s" (printf "(%d)" 1) }}', X="z"), "(1)|z")

    def test_values_print_as_in_go(self) -> None:
        self.assertEqual(render("{{ .X }} {{ .Y }}", X=True, Y=None), "true <nil>")


def struct(name: str, **types: str) -> str:
    lines = [f'\t{field} {type} `json:"{field.lower()},omitempty"`\n' for field, type in types.items()]
    return f"type {name} struct {{\n\t// A comment.\n{''.join(lines)}}}\n"


def api_files(**dns_fields: str) -> dict[str, str]:
    spec = struct("ClusterSpec", DNS="*DNSSpec", Disks="[]DiskSpec", Empty="*EmptySpec") + "type EmptySpec struct{}\n"
    others = struct("DiskSpec", Size="*int32") + struct("InstanceGroupSpec", Role="string") + "type Mode string\n"
    return {
        f"{fields.API}/types.go": spec + others + struct("DNSSpec", **dns_fields),
        f"{fields.API}/types_test.go": struct("DiskSpec", Wrong="bool"),
    }


class ApiTypes(UpstreamTest):
    def test_go_types_become_yaml_kinds(self) -> None:
        files = api_files(A="*bool", B="uint16", C="Mode", D="[]Mode", E="map[string]Mode", F="*EmptySpec", G="*x.Quantity")
        api = Types(self.release("1.0.0", files), fields.API)
        kinds = [api.kind_of(field) for field in api.structs["DNSSpec"].values()]
        self.assertEqual(kinds, ["boolean", "integer", "string", "list", "map", "map", "any"])

    def test_paths_lead_through_pointers_and_lists(self) -> None:
        api = Types(self.release("1.0.0", api_files(Port="int")), fields.API)
        paths = ["spec.dns", "spec.dns.port", "spec.disks", "spec.disks.size", "spec.empty"]
        self.assertEqual(api.paths_below("ClusterSpec", "spec", depth=2), paths)
        self.assertEqual([api.has(path) for path in ["spec.disks[name=a].size", "spec.dns.size"]], [True, False])

    def test_the_catalog_of_fields_follows_the_releases(self) -> None:
        opt_outs = "".join(f"\t// in.{name} opted out of conversion\n" for name in ["Old", "Moved"])
        conversions = {
            f"{fields.API}/zz_generated.conversion.go": f"func autoConvert_v1alpha2_DNSSpec_To_x() {{\n{opt_outs}}}\n",
            f"{fields.API}/conversion.go": "out.Elsewhere = in.Moved\n",
        }
        first = self.release("1.0.0", conversions | api_files(Old="bool", Moved="bool", Port="int"))
        second = self.release("1.1.0", api_files(Old="bool", Moved="bool", Port="string", New="int"))
        cluster = tomllib.loads(fields.catalog([first, second], ["dns"]))["Cluster"]
        self.assertEqual(cluster["not_in_all"], [{"path": "spec.dns.new", "releases": {"since": "1.1.0"}}])
        self.assertEqual(cluster["dropped"], ["spec.dns.old"])
        self.assertEqual(
            cluster["sections"]["spec.dns"], {"old": "boolean", "moved": "boolean", "port": "any", "new": "integer"}
        )
        added = fields.first_releases({"spec.dns.new", "spec.dns.port"}, [first, second])
        self.assertEqual(added, {"spec.dns.new": {"added_in": "1.1"}})

    def test_the_role_of_api_servers_depends_on_the_groups(self) -> None:
        schema = Schema(self.release("1.28.0", api_files()), {})

        def role(given: Given) -> Any:
            return Functions(Cluster(schema, given, {}), ("1.23", "1.28")).call("APIServerNodeRole", [])

        self.assertEqual(role({}), "node-role.kubernetes.io/control-plane")
        self.assertEqual(role({"a group has API servers": True}), "node-role.kubernetes.io/api-server")
        self.assertEqual(role({"kubernetes >= 1.24": False}), "node-role.kubernetes.io/master")
