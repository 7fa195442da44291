"""Variables, and the shortest conditions on them that describe a table of results."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

# The variables that are set. The others have their defaults.
Given = dict[str, Any]
# What each switch must be: a boolean, a list of choices, or `{"not": choices}`.
Condition = dict[str, Any]

# Stands for every choice that upstream does not name.
OTHER = "zzother"


@dataclass
class Variable:
    name: str
    default: Any
    # The other values that may lead to another branch.
    alternatives: list[Any] = field(default_factory=list)
    # The kinds of value that it may carry into a manifest. See `markers.py`.
    shapes: list[str] = field(default_factory=list)

    def add_alternative(self, value: Any) -> None:
        if value != self.default and value not in self.alternatives:
            self.alternatives.append(value)

    @property
    def values(self) -> list[Any]:
        return [self.default, *self.alternatives]


@dataclass
class Space:
    """Every combination of some switches. A point is an index into the values of each."""

    switches: list[Variable]

    def points(self) -> Iterator[tuple[int, ...]]:
        return itertools.product(*(range(len(switch.values)) for switch in self.switches))

    def given(self, point: tuple[int, ...]) -> Given:
        return {switch.name: switch.values[index] for switch, index in zip(self.switches, point, strict=True) if index}

    def is_possible(self, point: tuple[int, ...]) -> bool:
        """A field cannot be set in a section that is absent."""
        given = self.given(point)
        absent = [switch.name for switch in self.switches if switch.default is False and switch.name not in given]
        return not any(name.startswith(f"{section}.") for name in given for section in absent)

    def conditions(self, wanted: set[tuple[int, ...]], unwanted: set[tuple[int, ...]]) -> list[Condition]:
        """Each wanted point meets one of these, and no unwanted point does."""
        conditions = []
        remaining = sorted(wanted)
        while remaining:
            box = self.widen([{index} for index in remaining[0]], unwanted)
            remaining = [point for point in remaining if not holds(box, point)]
            conditions.append(self.condition(box))
        return conditions

    def widen(self, box: list[set[int]], unwanted: set[tuple[int, ...]]) -> list[set[int]]:
        # To drop a switch altogether is better than to allow it a further value.
        steps = [(place, set(range(len(switch.values)))) for place, switch in enumerate(self.switches)]
        steps += [(place, {index}) for place, indices in list(steps) for index in sorted(indices)]
        for place, indices in steps:
            wider = [*box[:place], box[place] | indices, *box[place + 1 :]]
            if wider != box and not any(holds(wider, point) for point in unwanted):
                box = wider
        return box

    def condition(self, box: list[set[int]]) -> Condition:
        condition: Condition = {}
        for switch, indices in zip(self.switches, box, strict=True):
            allowed = [switch.values[index] for index in indices]
            if len(allowed) == len(switch.values):
                continue
            if not any(isinstance(value, str) for value in switch.alternatives):
                condition[switch.name] = bool(allowed[0])
            elif OTHER in allowed:
                condition[switch.name] = {"not": sorted(str(own or "") for own in switch.values if own not in allowed)}
            else:
                condition[switch.name] = sorted(str(value or "") for value in allowed)
        return condition


def holds(box: list[set[int]], point: tuple[int, ...]) -> bool:
    return all(index in indices for index, indices in zip(point, box, strict=True))
