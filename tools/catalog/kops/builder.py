"""Follows the Go function that picks a cluster's addons, to learn when it picks each template."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from ..repository import CatalogError, Release
from .cluster import ROOT, equal
from .functions import Functions

DIRECTORY = "upup/pkg/fi/cloudup/bootstrapchannelbuilder"
FUNCTION = re.compile(r"^func [^\n]*(?:buildAddons|add\w+Addon)\(.*?^\}", re.MULTILINE | re.DOTALL)
ASSIGNMENT = re.compile(r"(\w+) (:?=) (.*[^{])")
LOOP = "for"


@dataclass(frozen=True)
class Guard:
    condition: str
    must_hold: bool
    line: int


@dataclass
class Block:
    line: int
    guards: list[Guard]


@dataclass
class Statement:
    line: int
    blocks: list[int]
    guards: list[Guard]
    # Of an assignment.
    name: str = ""
    value: str = ""
    declares: bool = False


class Builder:
    def __init__(self, release: Release, traits: dict[str, str]) -> None:
        self.traits = traits
        self.assignments: list[Statement] = []
        # Each call that adds an addon.
        self.additions: list[Statement] = []
        self.blocks_at: dict[int, list[int]] = {}
        text = "\n".join(release.read_all(release.matching(rf"{DIRECTORY}/[a-z]+\.go")).values())
        code = re.sub(r"(&&|\|\|)\n\s*", r"\1 ", "\n".join(FUNCTION.findall(text)))
        self.read([line.split(" //")[0].strip() for line in code.splitlines() if not line.strip().startswith("//")])

    def read(self, lines: list[str]) -> None:
        blocks: list[Block] = []
        for number, line in enumerate(lines):
            closed = blocks.pop() if line.startswith("}") else Block(number, [])
            if line == "return nil" and len(blocks) == 2 and len(blocks[1].guards) == 1:
                # What follows an early return needs the opposite.
                guard = blocks[1].guards[0]
                blocks[0].guards.append(Guard(guard.condition, not guard.must_hold, guard.line))
            numbers = self.blocks_at[number] = [block.line for block in blocks]
            guards = [guard for block in blocks for guard in block.guards]
            if assignment := ASSIGNMENT.fullmatch(line):
                name, operator, value = assignment.groups()
                self.assignments.append(Statement(number, numbers, guards, name, value, operator == ":="))
            if "addons.Add(" in line:
                self.additions.append(Statement(number, numbers, guards))
            if not line.endswith("{"):
                continue
            own = [Guard(guard.condition, False, guard.line) for guard in closed.guards] if " else " in line else []
            if condition := re.fullmatch(r"(?:\} else )?if (.*) \{", line):
                own.append(Guard(condition[1], True, number))
            elif line.startswith(f"{LOOP} "):
                own.append(Guard(LOOP, True, number))
            blocks.append(Block(number, own))

    def locations(self, addition: Statement) -> set[str]:
        """The start of the path of each template that the call may add."""
        keys = [own for own in self.visible(addition.line, "key") if own.value.startswith('"')]
        return {keys[0].value.strip('"')} if keys else set()

    def visible(self, line: int, name: str) -> list[Statement]:
        """The assignments that may have given the variable its value, the last one first."""
        found = []
        for own in reversed(self.assignments):
            if own.line >= line or own.name != name:
                continue
            is_in_scope = self.blocks_at[line][: len(own.blocks)] == own.blocks
            if is_in_scope or not own.declares:
                found.append(own)
            if is_in_scope:
                break
        return found


class Evaluator:
    def __init__(self, builder: Builder, functions: Functions) -> None:
        self.builder = builder
        self.functions = functions

    def location(self, addition: Statement) -> str | None:
        """The template that the call adds, if it is reached."""
        return str(self.variable("location", addition.line)) if self.is_reached(addition) else None

    def is_reached(self, statement: Statement) -> bool:
        return all(bool(self.evaluate(own.condition, own.line)) == own.must_hold for own in statement.guards)

    def variable(self, name: str, line: int) -> Any:
        if name in self.builder.traits:
            return self.functions.cluster.trait(self.builder.traits[name])
        for assignment in self.builder.visible(line, name):
            if assignment.declares or self.is_reached(assignment):
                return self.evaluate(assignment.value, assignment.line)
        raise CatalogError(f"the addon builder uses `{name}`, whose value is not known")

    def evaluate(self, expression: str, line: int) -> Any:
        python = expression.replace("&&", " and ").replace("||", " or ").replace("&", "")
        python = re.sub(r"\b(b\.Cluster\.Spec|b\.Cluster|b|fi)\.", "ROOT.", re.sub("!(?!=)", " not ", python))
        try:
            return self.value(ast.parse(python.strip(), mode="eval").body, line)
        except SyntaxError as error:
            raise CatalogError(f"cannot follow the addon builder's `{expression}`") from error

    def value(self, node: ast.expr, line: int) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name("ROOT" | "nil" | "true" | "false" as name):
                return {"ROOT": ROOT, "nil": None, "true": True, "false": False}[name]
            case ast.Name(name):
                return self.variable(name, line)
            case ast.Attribute(ast.Name("kops"), name):
                return self.functions.cluster.schema.internal.constants[name]
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("featureflag")))):
                return False
            case ast.Attribute(owner, name):
                return self.functions.member(self.value(owner, line), name, [])
            case ast.Call(ast.Attribute(owner, name), arguments):
                return self.functions.member(self.value(owner, line), name, [self.value(own, line) for own in arguments])
            case ast.UnaryOp(ast.Not(), operand):
                return not self.value(operand, line)
            case ast.BoolOp(operator, operands):
                combine = any if isinstance(operator, ast.Or) else all
                return combine(self.value(operand, line) for operand in operands)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
                return equal(self.value(left, line), self.value(right, line)) == isinstance(operator, ast.Eq)
            case ast.BinOp(left, ast.Add(), right):
                return self.value(left, line) + self.value(right, line)
        raise CatalogError(f"cannot follow the addon builder's `{ast.unparse(node)}`")
