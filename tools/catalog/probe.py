"""Learns what an addon's templates do by rendering them again and again, one variable changed at a time."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Protocol

from . import markers
from .facts import Facts, Key
from .markers import Marker
from .repository import CatalogError
from .switches import OTHER, Condition, Given, Space, Variable

# A row of the catalog, but for the releases that have it.
Row = dict[str, Any]

MOST_COMBINATIONS = 5000


class RenderError(Exception):
    """These values give no valid manifest."""


class Addon(Protocol):
    name: str
    # The variables that have been read. A call of either method adds to them.
    reads: dict[str, Variable]
    # Whether a quantity or a text goes into the YAML unquoted.
    interpolates: bool

    def is_installed(self, given: Given) -> bool: ...

    def render(self, given: Given) -> dict[Key, Facts]: ...


@dataclass
class Workload:
    namespace: str
    installed: list[Row] = field(default_factory=list)
    facts: list[Row] = field(default_factory=list)
    settings: list[Row] = field(default_factory=list)
    traits: Row = field(default_factory=dict)


class Prober:
    def __init__(self, addon: Addon) -> None:
        self.addon = addon
        self.switches: dict[str, Variable] = {}
        self.markers: dict[str, Marker] = {}
        self.variables: dict[str, Variable] = {}
        # The least that must be set for the addon to be installed.
        self.starts: list[Given] = []
        self.settled: Given = {}

    def workloads(self) -> dict[Key, Workload]:
        self.starts = self.ways_to_install()
        for start in self.starts:
            self.explore(start)
        for switch in self.switches.values():
            if switch.default is None and False in switch.alternatives:
                self.settle_default(switch)
        space = Space(sorted(self.switches.values(), key=lambda switch: switch.name))
        if math.prod(len(switch.values) for switch in space.switches) > MOST_COMBINATIONS:
            raise CatalogError(f"{self.addon.name} hangs on too many switches: {sorted(self.switches)}")
        table = {}
        for point in filter(space.is_possible, space.points()):
            try:
                table[point] = self.run(self.marked(space.given(point)))
            except RenderError:
                continue
        keys = sorted({key for rendering in table.values() for key in rendering})
        return {key: self.workload(key, space, table) for key in keys}

    def settle_default(self, switch: Variable) -> None:
        """A boolean that is left unset acts as true or as false."""
        is_true = all(
            self.attempt(start) == self.attempt(start | {switch.name: True})
            for start in self.starts
            if switch.name not in start
        )
        switch.default = is_true and all(start.get(switch.name) is not True for start in self.starts)
        switch.alternatives = [not switch.default]
        self.settled[switch.name] = switch.default

    def run(self, given: Given) -> dict[Key, Facts]:
        self.addon.reads = {}
        try:
            return self.addon.render(given) if self.addon.is_installed(given) else {}
        finally:
            self.note_reads()

    def note_reads(self) -> None:
        for name, variable in self.addon.reads.items():
            for value in variable.alternatives:
                self.variables.setdefault(name, variable).add_alternative(value)
            self.variables.setdefault(name, variable)

    def marked(self, given: Given) -> Given:
        values = {name: marker.value for name, marker in self.markers.items() if name not in self.switches}
        values |= self.settled | given
        others = [name for name, value in given.items() if value == OTHER and name in self.markers]
        return values | {name: self.markers[name].value for name in others}

    def add_switch(self, name: str, value: Any) -> None:
        switch = self.switches.setdefault(name, Variable(name, self.variables[name].default))
        switch.add_alternative(value)
        if isinstance(value, str):
            switch.add_alternative(OTHER)

    def ways_to_install(self) -> list[Given]:
        """Tries every combination of what the addon's condition reads, until that shows nothing new."""
        known: list[list[Any]] | None = None
        while known != [variable.values for variable in self.variables.values()]:
            known = [variable.values for variable in self.variables.values()]
            space = Space([Variable(own.name, own.default, list(own.alternatives)) for own in self.variables.values()])
            installs = set()
            for point in space.points():
                self.addon.reads = {}
                if self.addon.is_installed(space.given(point)):
                    installs.add(point)
                self.note_reads()
        for variable in self.variables.values():
            for value in variable.alternatives:
                self.add_switch(variable.name, value)
        ways = sorted((space.given(point) for point in installs), key=len)
        return [way for way in ways if not any(other.items() < way.items() for other in ways)]

    def explore(self, start: Given) -> None:
        contexts = [start]
        tried: set[tuple[str, str]] = set()
        for context in contexts:
            try:
                before = self.run(context)
            except RenderError as error:
                raise CatalogError(f"{self.addon.name} does not render with {context}: {error}") from error
            read = list(self.addon.reads)
            # A further workload or container may use what the others ignore.
            names = json.dumps([[key.name, sorted(facts)] for key, facts in before.items()])
            # A switch may also put a value into a field that was there already, such as a second port.
            values = json.dumps([[key.name, facts] for key, facts in before.items()], sort_keys=True)
            for name in read:
                is_unplaced = bool(self.variables[name].shapes) and name not in self.markers
                trial = (name, values if is_unplaced else names)
                if name in context or trial in tried:
                    continue
                tried.add(trial)
                deeper, matters = self.try_variable(self.variables[name], context, before, set(read))
                contexts += [own for own in deeper if len(own) <= len(start) + 3]
                for other in context if matters else []:
                    # To turn a field on is to add its section.
                    if not (name.startswith(f"{other}.") and self.variables[name].alternatives):
                        self.add_switch(other, context[other])

    def try_variable(
        self, variable: Variable, context: Given, before: dict[Key, Facts], read: set[str]
    ) -> tuple[list[Given], bool]:
        """Returns the contexts that are worth a look of their own, and whether something was learnt."""
        known = (len(self.markers), sum(len(switch.values) for switch in self.switches.values()))
        values = []
        for shape in variable.shapes if variable.name not in self.markers else []:
            marker = Marker(variable.name, shape)
            after = self.attempt(context | {variable.name: marker.value})
            if after is None or after == before:
                continue
            if lands(marker, after):
                self.markers[variable.name] = marker
                if after.keys() != before.keys():
                    values.append(marker.value)
                break
        # To set a variable to true was only a guess, if it turns out to carry a value.
        values += [own for own in variable.alternatives if own is not True or variable.name not in self.markers]
        deeper = []
        for value in values:
            after = self.attempt(context | {variable.name: value})
            if after and after != before:
                self.add_switch(variable.name, value)
            if after and (after != before or not read.issuperset(self.addon.reads)):
                deeper.append(context | {variable.name: value})
        return deeper, known != (len(self.markers), sum(len(switch.values) for switch in self.switches.values()))

    def attempt(self, given: Given) -> dict[Key, Facts] | None:
        try:
            return self.run(given)
        except RenderError:
            return None

    def workload(self, key: Key, space: Space, table: dict[tuple[int, ...], dict[Key, Facts]]) -> Workload:
        present = {point: rendering[key] for point, rendering in table.items() if key in rendering}
        plainest = min(present, key=lambda point: (sum(map(bool, point)), point))
        workload = Workload(self.run(space.given(plainest))[key].get("namespace", "kube-system"))
        workload.installed = [row({}, when) for when in space.conditions(set(present), set(table) - set(present))]

        points_by_value: dict[str, dict[str, set[tuple[int, ...]]]] = defaultdict(lambda: defaultdict(set))
        for point, facts in present.items():
            for name, value in facts.items():
                fixed = self.without_markers(value)
                if fixed is not None and (name, fixed) != ("namespace", workload.namespace):
                    points_by_value[name][json.dumps(fixed)].add(point)
        for name, values in points_by_value.items():
            for value, points in values.items():
                for when in space.conditions(points, set(present) - points):
                    workload.facts.append(row({"field": name, "value": json.loads(value)}, when))

        for marker in self.markers.values():
            first_point_of = {}
            for point in sorted(present, reverse=True):
                first_point_of.update(dict.fromkeys(marker.settings_in(present[point]), point))
            for name, point in first_point_of.items():
                workload.settings.append(self.setting(key, marker, name, space.given(point)))
        return workload

    def without_markers(self, value: Any) -> Any:
        for marker in self.markers.values():
            value = marker.taken_from(value)
        return value

    def setting(self, key: Key, marker: Marker, name: str, context: Given) -> Row:
        def rendered(given: Given) -> Any:
            return self.without_markers(markers.value_at(self.run(given)[key], name))

        marked = self.marked(context)
        fixed = rendered(marked)
        unset = {other: value for other, value in marked.items() if other != marker.variable}
        default = without(rendered(unset), fixed)
        setting: Row = {"field": name.removeprefix("pod."), "name": marker.variable}
        own_default = self.variables[marker.variable].default
        if default is not None:
            setting["default"] = default
        elif marker.shape == markers.QUANTITY and own_default is not None:
            setting["omitted_if"] = str(own_default)
        setting["interpolated"] = self.addon.interpolates and marker.shape in (markers.QUANTITY, markers.SELECTOR_TEXT)
        setting["appends"] = fixed is not None
        if marker.shape in (markers.TOLERATIONS, markers.SELECTOR, markers.AFFINITY):
            try:
                emptied = rendered(context | {marker.variable: type(marker.value)()})
                setting["empty_means_default"] = default is not None and emptied == rendered(context)
            except RenderError:
                setting["breaks_if_empty"] = True
        return {trait: value for trait, value in setting.items() if value is not False}


def lands(marker: Marker, rendering: dict[Key, Facts]) -> bool:
    if marker.shape not in (markers.NUMBER, markers.TEXT):
        return any(marker.settings_in(facts) for facts in rendering.values())
    if any(marker.is_in([key.name, list(facts)]) for key, facts in rendering.items()):
        return False
    fields = [name for facts in rendering.values() for name, value in facts.items() if marker.is_in(value)]
    return bool(fields) and not any(name in markers.POD_FIELD_OF.values() or "resources" in name for name in fields)


def without(whole: Any, part: Any) -> Any:
    if isinstance(whole, list) and isinstance(part, list):
        return [item for item in whole if item not in part] or None
    if isinstance(whole, dict) and isinstance(part, dict):
        return {key: value for key, value in whole.items() if key not in part} or None
    return whole


def row(content: Row, when: Condition) -> Row:
    return content | {"when": when} if when else content
