"""A generator for subscriptions' filters, which only SQL can set."""

import json
import random

import psycopg

from fuzz.generators import JSON_PIECES, damage_bytes, generator
from harness.damage import JUNK, damage_text, slots
from harness.endpoint import Endpoint
from harness.errors import VALIDATION
from harness.model.filters import random_item, random_pattern
from harness.streams import streamed_table
from harness.values import S, escape

TABLE = "Filtered"
SUBSCRIBE = f"""SELECT dynamo_subscribe('{TABLE}', 'fuzzed', 'ignore_event',
                    starting_position => 'TRIM_HORIZON', filter => %s::jsonb)"""
SHARE_DELIVERED = 0.2

WORDS = [
    *[".", "..", ".S", ".L.", ".M.", ".L" * 900, "É", "İ", "%s", "\1\1"],
    *["$or", "prefix", "numeric", "exists", "anything-but"],
]
RULES = [
    *[{"numeric": bounds} for bounds in ([">", 0, "<=", 1e300], ["", 1, "", 2], ["=", -0.0])],
    *[{"suffix": {"equals-ignore-case": text}} for text in ("", "İ", "\1\1", "\2")],
    *[{"anything-but": {"suffix": ["", "\1\2"]}}, {"$or": [[], {}]}],
]


def prepare(endpoint: Endpoint) -> None:
    endpoint.db.sql("CREATE FUNCTION ignore_event(jsonb) RETURNS void LANGUAGE sql AS ''")
    table, stream = streamed_table(endpoint.db, TABLE)
    items = [random_item(random.Random(seed)) for seed in range(30)]
    items += [{"x": S(escape(text * 50)), "y": S(escape(text))} for text in "\0\1İ\U0001f600"]
    table.load({"id": S(f"{number}"), **item} for number, item in enumerate(items))
    stream.take(len(items))


def damaged_filter(rng: random.Random) -> str:
    image = random_pattern(rng, random_item(rng))
    pattern = json.loads(json.dumps({"dynamodb": {"NewImage": image}}))
    container, key = rng.choice(list(slots(pattern)))
    match rng.randrange(4):
        case 0:
            text = damage_bytes(rng, json.dumps(pattern).encode(), JSON_PIECES).decode("latin-1")
            return json.dumps({"Filters": [{"Pattern": escape(text)}]})
        case 1 if isinstance(key, str):
            container[damage_text(rng, key, WORDS)] = container.pop(key)
        case 2:
            container[key] = rng.choice(JUNK)
        case _:
            rule = rng.choice(RULES)
            container[key] = [rule] if isinstance(key, str) else rule
    return json.dumps([pattern])


@generator
def subscription_filter(rng: random.Random, endpoint: Endpoint) -> str:
    """Some of the filters that are accepted are then run on the table's stream."""
    db, patterns = endpoint.db, damaged_filter(rng)
    delivers = rng.random() < SHARE_DELIVERED
    try:
        with db.connection.transaction(force_rollback=not delivers):
            db.sql(SUBSCRIBE, patterns)
        if delivers:
            db.sql("SELECT dynamo_wait_for_subscription(%s, 'fuzzed')", TABLE)
            db.sql("SELECT dynamo_unsubscribe(%s, 'fuzzed')", TABLE)
    except psycopg.Error as error:
        if error.sqlstate == VALIDATION:
            return "refused"
        error.add_note(f"the filter: {patterns[:3000]}")
        raise
    return "delivered" if delivers else "accepted"
