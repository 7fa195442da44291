"""Values that stand out, to see where a variable lands in a manifest."""

import json
import re
import zlib
from dataclasses import dataclass
from typing import Any

from .facts import Facts, without_blanks

NUMBER = "number"
TEXT = "text"
QUANTITY = "quantity"
TOLERATIONS = "tolerations"
SELECTOR = "nodeSelector"
# One line of YAML that a template pastes in.
SELECTOR_TEXT = "nodeSelector as text"
AFFINITY = "affinity"
RESOURCES = "resources"

POD_FIELD_OF = {
    TOLERATIONS: "pod.tolerations",
    SELECTOR: "pod.nodeSelector",
    SELECTOR_TEXT: "pod.nodeSelector",
    AFFINITY: "pod.affinity",
}


@dataclass(frozen=True)
class Marker:
    variable: str
    shape: str

    @property
    def mark(self) -> str:
        return str(700_000_000 + zlib.crc32(self.variable.encode()) % 100_000_000)

    @property
    def value(self) -> Any:
        word = f"z{self.mark}"
        values = {
            NUMBER: int(self.mark),
            TEXT: word,
            QUANTITY: f"{self.mark}m",
            TOLERATIONS: [{"key": word}],
            SELECTOR: {word: "z"},
            SELECTOR_TEXT: f"{word}: z",
            AFFINITY: {word: "z"},
            RESOURCES: {word: "z"},
        }
        return values[self.shape]

    def is_in(self, value: Any) -> bool:
        return self.mark in json.dumps(value)

    def settings_in(self, facts: Facts) -> list[str]:
        """The fields that hold it as a setting does, as paths into the facts."""
        if self.shape in POD_FIELD_OF:
            value = facts.get(POD_FIELD_OF[self.shape])
            is_list = self.shape == TOLERATIONS
            has_it = isinstance(value, list) and self.value[0] in value if is_list else is_map_with(value, self.mark)
            return [POD_FIELD_OF[self.shape]] if has_it else []
        fields = []
        for field, resources in facts.items():
            if not re.fullmatch(r"pod\.containers\[.*\]\.resources", field) or not isinstance(resources, dict):
                continue
            if self.shape == RESOURCES and is_map_with(resources, self.mark):
                fields.append(field)
            for section, amounts in resources.items() if self.shape == QUANTITY else []:
                if isinstance(amounts, dict):
                    fields += [f"{field}.{section}.{own}" for own in amounts if amounts[own] == self.value]
        return fields

    def taken_from(self, value: Any) -> Any:
        """Without it, if it is a setting. Otherwise with `${variable}` in its place."""
        if not self.is_in(value):
            return value
        if self.shape in (NUMBER, TEXT):
            named = re.sub(rf"(?<=[\s\[]){self.mark}(?=[,\]}}]|$)", f'"z{self.mark}"', f" {json.dumps(value)}")
            return json.loads(re.sub(f"z?{self.mark}", f"${{{self.variable}}}", named))
        if isinstance(value, list):
            return without_blanks([item for item in value if not self.is_in(item)])
        if isinstance(value, dict):
            return without_blanks({key: self.taken_from(part) for key, part in value.items() if self.mark not in key})
        return None


def is_map_with(value: Any, mark: str) -> bool:
    return isinstance(value, dict) and f"z{mark}" in value


def value_at(facts: Facts, field: str) -> Any:
    container, is_resource, below = field.partition(".resources.")
    if not is_resource:
        return facts.get(field)
    section, resource = below.split(".")
    return facts.get(f"{container}.resources", {}).get(section, {}).get(resource)
