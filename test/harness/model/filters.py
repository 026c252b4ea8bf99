"""Lambda's filter patterns, by flattening both the pattern and the record. Also random ones."""

import itertools
import operator
import random
from collections.abc import Iterator
from typing import Any

from harness.values import ORDERINGS, Item, Value

Path = tuple[str, ...]
Position = dict[tuple[str | int, ...], int]  # the element taken of each array on the way
Term = list[tuple[Path, Any]]  # rules that must all hold

ABSENT = {"exists": False}
WORDS = ["", "a", "A", "ab", "aB", "ba", "1", "12"]
NUMBERS = ["1", "12", "-1.5"]
NAMES = ["x", "y"]


def leaves(
    value: Any, steps: tuple[str | int, ...], position: Position
) -> Iterator[tuple[Path, Position, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, (*steps, name), position)
    elif isinstance(value, list):
        for index, element in enumerate(value):
            yield from leaves(element, (*steps, index), position | {steps: index})
    else:
        yield tuple(step for step in steps if isinstance(step, str)), position, value


def terms(pattern: Any, path: Path = ()) -> list[Term]:
    """The pattern matches if any of these does."""
    if isinstance(pattern, list):
        return [[(path, rule)] for rule in pattern]
    factors = [
        [term for branch in member for term in terms(branch, path)]
        if name == "$or"
        else terms(member, (*path, name))
        for name, member in pattern.items()
    ]
    return [list(itertools.chain(*chosen)) for chosen in itertools.product(*factors)]


def holds(rule: Any, leaf: Any) -> bool:
    if not isinstance(rule, dict):
        return type(rule) is type(leaf) and rule == leaf
    [(name, operand)] = rule.items()
    if name == "exists":
        return True
    if name == "anything-but":
        excluded = operand if isinstance(operand, list) else [operand]
        return not any(holds(each, leaf) for each in excluded)
    if name == "numeric":
        return type(leaf) is int and ORDERINGS.get(operand[0], operator.eq)(leaf, operand[1])
    if not isinstance(leaf, str):
        return False
    if name == "equals-ignore-case":
        return bool(leaf.lower() == operand.lower())
    if isinstance(operand, dict):
        leaf, operand = leaf.lower(), operand["equals-ignore-case"].lower()
    return bool(leaf.startswith(operand) if name == "prefix" else leaf.endswith(operand))


def agree(a: Position, b: Position) -> bool:
    return all(b.get(array, index) == index for array, index in a.items())


def matches(pattern: Any, record: Any) -> bool:
    found = list(leaves(record, (), {}))

    def satisfied(term: Term, taken: Position) -> bool:
        if not term:
            return True
        (path, rule), *rest = term
        near = [(at, leaf) for where, at, leaf in found if where == path and agree(at, taken)]
        if rule == ABSENT:
            return not near and satisfied(rest, taken)
        return any(holds(rule, leaf) and satisfied(rest, taken | at) for at, leaf in near)

    return any(satisfied(sorted(t, key=lambda r: r[1] == ABSENT), {}) for t in terms(pattern))


def random_value(rng: random.Random, depth: int) -> Value:
    kind = rng.choice(["S", "S", "N", "SS", "BOOL", *["L", "M", "M"] * depth])
    if kind == "L":
        return {"L": [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]}
    if kind == "M":
        return {"M": random_item(rng, depth - 1)}
    if kind == "SS":
        return {"SS": rng.sample(WORDS, 2)}
    if kind == "BOOL":
        return {"BOOL": rng.random() < 0.5}
    return {kind: rng.choice(WORDS if kind == "S" else NUMBERS)}


def random_item(rng: random.Random, depth: int = 2) -> Item:
    return {name: random_value(rng, depth) for name in NAMES if rng.random() < 0.8}


def random_rule(rng: random.Random, may_be_absent: bool) -> Any:
    word = rng.choice(WORDS)
    folded = {"equals-ignore-case": word}
    affix = {rng.choice(["prefix", "suffix"]): rng.choice([word, folded])}
    excluded = rng.choice([word, rng.sample(WORDS, 3), folded, {"prefix": word}])
    rules = [word, folded, affix, {"anything-but": excluded}, {"exists": True}]
    odd = rng.choice([True, 1, None, {"numeric": [">", 0]}])
    return rng.choice([*rules, *rules, odd, *[ABSENT] * 2 * may_be_absent])


def random_pattern(rng: random.Random, sample: Any, may_be_absent: bool = True) -> Any:
    """One that follows the sample's shape, so that it often matches something."""
    if isinstance(sample, list) and sample:
        return random_pattern(rng, rng.choice(sample), may_be_absent)
    if not isinstance(sample, dict) or not sample:
        return [random_rule(rng, may_be_absent) for _ in range(rng.choice([1, 1, 2]))]
    if rng.random() < 0.1:
        # AWS does not say what a choice between absences means for a list's elements.
        return {"$or": [random_pattern(rng, sample, may_be_absent=False) for _ in range(2)]}
    names = rng.sample(list(sample), rng.randint(1, len(sample)))
    return {name: random_pattern(rng, sample[name], may_be_absent) for name in names}
