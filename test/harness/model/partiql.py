"""Spells trees as PartiQL, with values as literals or as parameters at random."""

import random
from typing import Any

from harness.model.text import Speller
from harness.model.tree import Action, Node, Path, Term
from harness.values import Value

SET_FUNCTIONS = {"ADD": "set_add", "DELETE": "set_delete"}
MISSING_TESTS = {"attribute_exists": "IS NOT MISSING", "attribute_not_exists": "IS MISSING"}


def quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


class PartiqlSpeller(Speller):
    """Collects the parameters of one statement, so parts must be spelled from left to right."""

    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.parameters: list[Value] = []

    def request(self, statement: str) -> dict[str, Any]:
        return {"Statement": statement} | (
            {"Parameters": self.parameters} if self.parameters else {}
        )

    def symbol(self, text: str) -> str:
        text = self.rng.choice(["<>", "!="]) if text == "<>" else text
        return f" {text}{self.rng.choice([' ', ' ', '/**/', ' --' + chr(10)])}"

    def name(self, name: str) -> str:
        is_bare = name.isalpha() and name != "size" and self.rng.random() < 0.7
        return name if is_bare else quoted(name, '"')

    def value(self, value: Value) -> str:
        [(kind, content)] = value.items()
        if kind == "B" or self.rng.random() < 0.2:
            self.parameters.append(value)
            return "?"
        match kind:
            case "S":
                return quoted(content, "'")
            case "N" | "BOOL":
                return str(content)
            case "NULL":
                return self.keyword("NULL")
            case "L":
                return f"[{self.terms(content)}]"
            case "M":
                pairs = (f"{self.value({'S': k})}: {self.value(v)}" for k, v in content.items())
                return "{" + ", ".join(pairs) + "}"
        return f"<<{self.terms([{kind[0]: member} for member in content])}>>"

    def term(self, term: Term) -> str:
        match term:
            case dict():
                return self.value(term)
            case Node(name, [path]) if name in MISSING_TESTS:
                return f"{self.term(path)} {self.keyword(MISSING_TESTS[name])}"
            case Node("IN", [first, *rest]) if self.rng.random() < 0.7:
                return f"{self.term(first)} IN [{self.terms(rest)}]"
        return super().term(term)

    def assignment(self, path: Path, clause: str, operand: Term) -> str:
        if clause == "SET":
            return f"{self.path(path)} = {self.term(operand)}"
        return f"{self.path(path)} = {SET_FUNCTIONS[clause]}({self.terms([path, operand])})"

    def update(self, actions: list[Action]) -> str:
        return " ".join(
            f"REMOVE {self.path(action.path)}"
            if action.operand is None
            else f"SET {self.assignment(action.path, action.clause, action.operand)}"
            for action in actions
        )
