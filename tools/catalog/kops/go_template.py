"""As much of Go's text/template as kops's addons use."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Protocol

ACTION = re.compile(r"(\s*)\{\{(-\s)?(.*?)(\s-)?\}\}(\s*)", re.DOTALL)
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|:=|[()|,=]|[^\s()|,]+')
CONSTANTS = {"true": True, "false": False, "nil": None}


class Host(Protocol):
    def call(self, name: str, arguments: list[Any]) -> Any: ...

    def member(self, owner: Any, name: str, arguments: list[Any]) -> Any: ...


@dataclass
class Block:
    keyword: str
    tokens: list[str]
    body: list["Part"] = field(default_factory=list)
    otherwise: list["Part"] = field(default_factory=list)


# Text, the tokens of an action, or a block.
Part = str | list[str] | Block


def parse(text: str) -> list[Part]:
    parts: list[Part] = []
    current = parts
    # For each open block: the block, and where to go on after its `end`.
    open_blocks: list[tuple[Block, list[Part]]] = []
    position = 0
    space = ""
    for action in ACTION.finditer(text):
        between = text[position : action.start()]
        leading = space + between + action[1]
        current.append(leading.rstrip() if action[2] else leading)
        position = action.end()
        space = "" if action[4] else action[5]
        tokens = [] if action[3].strip().startswith("/*") else TOKEN.findall(action[3])
        match tokens:
            case [("if" | "with" | "range") as keyword, *rest]:
                block = Block(keyword, rest)
                current.append(block)
                open_blocks.append((block, current))
                current = block.body
            case ["else", keyword, *rest]:
                outer, after = open_blocks.pop()
                block = Block(keyword, rest)
                outer.otherwise.append(block)
                open_blocks.append((block, after))
                current = block.body
            case ["else"]:
                current = open_blocks[-1][0].otherwise
            case ["end"]:
                current = open_blocks.pop()[1]
            case [_, *_]:
                current.append(tokens)
    current.append(space + text[position:])
    return parts


def printed(value: Any) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    return "<nil>" if value is None else str(value)


class Renderer:
    def __init__(self, host: Host, root: Any) -> None:
        self.host = host
        self.variables = {"$": root}
        self.output: list[str] = []

    def render(self, parts: list[Part], dot: Any) -> None:
        for part in parts:
            if isinstance(part, str):
                self.output.append(part)
            elif isinstance(part, Block):
                self.render_block(part, dot)
            else:
                names, value = self.declaration(part, dot)
                self.variables.update(dict.fromkeys(names, value))
                if not names:
                    self.output.append(printed(value))

    def render_block(self, block: Block, dot: Any) -> None:
        names, value = self.declaration(block.tokens, dot)
        if not value:
            self.render(block.otherwise, dot)
        elif block.keyword == "range":
            items = sorted(value.items()) if isinstance(value, dict) else enumerate(value)
            for key, item in items:
                self.variables.update(zip(reversed(names), [item, key], strict=False))
                self.render(block.body, item)
        else:
            self.variables.update(dict.fromkeys(names, value))
            self.render(block.body, value if block.keyword == "with" else dot)

    def declaration(self, tokens: list[str], dot: Any) -> tuple[list[str], Any]:
        for place, token in enumerate(tokens[:4]):
            if token in (":=", "="):
                return [name for name in tokens[:place] if name != ","], self.pipeline(tokens[place + 1 :], dot)
        return [], self.pipeline(tokens, dot)

    def pipeline(self, tokens: list[str], dot: Any) -> Any:
        piped: list[Any] = []
        command: list[list[str]] = []
        for operand in [*operands(tokens), ["|"]]:
            if operand == ["|"]:
                piped = [self.command(command, piped, dot)]
                command = []
            else:
                command.append(operand)
        return piped[0]

    def command(self, words: list[list[str]], piped: list[Any], dot: Any) -> Any:
        if words[0] in (["and"], ["or"]):
            # These stop at the first operand that settles the answer.
            for word in words[1:]:
                value = self.operand(word, [], dot)
                if bool(value) == (words[0] == ["or"]):
                    return value
            return piped[0] if piped else value
        return self.operand(words[0], [self.operand(word, [], dot) for word in words[1:]] + piped, dot)

    def operand(self, tokens: list[str], arguments: list[Any], dot: Any) -> Any:
        word = tokens[0]
        if word == "(":
            return self.pipeline(tokens[1:-1], dot)
        if word[0] in '"`':
            return json.loads(word) if word[0] == '"' else word[1:-1]
        if word in CONSTANTS:
            return CONSTANTS[word]
        if word.lstrip("-").isdigit():
            return int(word)
        first, *members = word.rstrip(".").split(".")
        if first.startswith("$"):
            value = self.variables[first]
        else:
            value = self.host.call(first, [] if members else arguments) if first else dot
        for place, member in enumerate(members, start=1):
            value = self.host.member(value, member, arguments if place == len(members) else [])
        return value


def operands(tokens: list[str]) -> list[list[str]]:
    """Each is one token, or all that a pair of brackets holds."""
    found: list[list[str]] = []
    depth = 0
    for token in tokens:
        if depth == 0:
            found.append([])
        found[-1].append(token)
        depth += (token == "(") - (token == ")")
    return found


def render(parts: list[Part], host: Host, root: Any) -> str:
    renderer = Renderer(host, root)
    renderer.render(parts, root)
    return "".join(renderer.output)
