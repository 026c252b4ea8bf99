"""Random conditions, projections and updates give what the Python model gives."""

import random
from collections import Counter

import pytest

from harness.errors import CONDITION_FAILED, VALIDATION
from harness.model import evaluate
from harness.model.compare import answer, model_filter
from harness.model.generate import Generator, random_item
from harness.model.text import Speller
from harness.tables import create_table
from harness.values import N

KEY = {"id": N(0)}


@pytest.fixture
def table(db):
    return create_table(db, "Modelled", {"id": "N"})


def test_filters(table):
    rng = random.Random(1)
    bodies = [{}] + [random_item(rng) for _ in range(24)]
    items = [body | {"id": N(i)} for i, body in enumerate(bodies)]
    table.load(items)

    def matching(**request):
        return [item["id"] for item in table.sorted(table.scan(projection="id", **request))]

    seen = Counter()
    for _ in range(1200):
        condition, speller = Generator(rng, rng.choice(bodies)).condition(), Speller(rng)
        request = {"filter": speller.condition(condition), **speller.placeholders()}
        expected = answer(model_filter, condition, items)
        if expected != VALIDATION:
            seen["some"] += 0 < len(expected) < len(items)
            expected = [item["id"] for item in expected]
        seen["refused"] += expected == VALIDATION
        assert answer(matching, **request) == expected, request
    assert seen["some"] > 500 and seen["refused"] > 50, seen


def model_projection(item, paths):
    evaluate.check_paths(paths)
    return evaluate.project(item, paths)


def test_projections(table):
    rng = random.Random(2)
    seen = Counter()
    for _ in range(60):
        body = random_item(rng, depth=3)
        table.put(KEY | body)
        for _ in range(12):
            paths, speller = Generator(rng, body).paths(), Speller(rng)
            request = {"projection": speller.terms(paths), **speller.placeholders()}
            expected = answer(model_projection, body, paths)
            assert answer(table.get, KEY, **request) == expected, (request, body)
            seen["refused" if expected == VALIDATION else "some" if expected else "none"] += 1
    assert len(seen) == 3 and min(seen.values()) > 10, seen


def model_update(old, actions, condition):
    """The expressions are checked, then the condition decides, and then the update may fail."""
    evaluate.check_update(actions)
    evaluate.check_term(condition)
    if condition and not evaluate.holds(condition, old or {}):
        return CONDITION_FAILED
    return evaluate.updated(old, KEY, actions)


def model_reply(return_values, old, new, paths):
    item = {"OLD": old, "NEW": new, "ONE": None}[return_values[-3:]]
    if item and return_values.startswith("UPDATED"):
        item = evaluate.project(item, paths)
    return {"Attributes": item} if item else {}


def test_updates(table):
    rng = random.Random(3)
    seen = Counter()
    for _ in range(1500):
        body = random_item(rng) if rng.random() < 0.9 else {}
        old = KEY | body if body else None
        if old:
            table.put(old)
        else:
            table.delete(KEY)

        generator, speller = Generator(rng, body), Speller(rng)
        actions = generator.update()
        paths = [action.path for action in actions]
        condition = generator.condition(1) if rng.random() < 0.2 else None
        request = {
            "update": speller.update(actions),
            "condition": condition and speller.condition(condition),
            "ReturnValues": rng.choice(
                ["NONE", "ALL_OLD", "ALL_NEW", "UPDATED_OLD", "UPDATED_NEW"]
            ),
            **speller.placeholders(),
        }

        new = answer(model_update, old, actions, condition)
        reply = answer(table.update, KEY, **request)
        if new in (VALIDATION, CONDITION_FAILED):
            assert (reply, table.get(KEY)) == (new, old), (request, old)
            seen[new] += 1
        else:
            expected = model_reply(request["ReturnValues"], old, new, paths)
            assert (reply, table.get(KEY)) == (expected, new), (request, old)
            seen["unchanged" if new == old else "changed" if old else "created"] += 1
    assert len(seen) == 5 and min(seen.values()) > 15 and seen["changed"] > 500, seen
