"""What a session token and the request log cost GetItem, and how fast STS issues credentials."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bench import calls
from bench.areas import items
from bench.measure import Options, Result, compare_costs, compare_rates, take_turns
from bench.report import CONNECTIONS, ROUNDS, alternate, cpus, rates, show
from bench.servers import Server, open_endpoint, our_server
from bench.wrk import Call, Load, Run
from harness import Database
from harness.endpoint import Endpoint, Request
from harness.sts import allow_tagging, assume, form, form_request, new_role, role_arn
from harness.wire import configured

# The costs are far smaller than the drift between rounds, so there are many short ones.
MANY_ROUNDS = 31
TOKEN_TARGET = 0.95

# The default logs no GetItem, so this allows only for noise.
LOGGING_TARGET = 0.98

TAGS = {"tenant": "acme"}


@dataclass(frozen=True)
class StsCall(Call):
    """Its body is the form's parameters."""

    endpoint: Endpoint = field(kw_only=True)

    def request(self, server: Server) -> Request:
        unsigned = form_request(self.endpoint, form(self.operation, self.body))
        return self.endpoint.sign(unsigned, service="sts")


def judge(name: str, ours: Sequence[Run], baseline: Sequence[Run], target: float) -> list[Result]:
    """The load shares the cores, so the rate alone would understate a cost to the server."""
    return [
        compare_rates(name, rates(ours), rates(baseline), target),
        compare_costs(f"{name}, CPU", cpus(ours), cpus(baseline), round(1 / target, 3)),
    ]


def run_logging(endpoint: Endpoint, load: Load, level: str, seconds: int) -> Run:
    with configured(endpoint, {"dynamo.log_requests": level}):
        before = endpoint.cluster.log.stat().st_size
        result = load.run(connections=CONNECTIONS, seconds=seconds)
        if (endpoint.cluster.log.stat().st_size - before > result.requests) != (level == "all"):
            raise RuntimeError("dynamo.log_requests did not take effect")
        return result


def run(db: Database, options: Options) -> Iterator[Result]:
    endpoint = open_endpoint(db)
    server = our_server(endpoint)
    count = options.scaled(items.ITEMS)
    seconds = max(1, options.duration // 4)
    rounds = options.rounds or MANY_ROUNDS
    rng = random.Random(0)
    items.create_tables(db)
    items.load(db, count, rng)

    # Both sides read as one role, which has no policy.
    role = new_role(endpoint, endpoint.role)
    allow_tagging(endpoint, endpoint.role, role)
    db.sql(f'GRANT SELECT ON dynamo."Items" TO {role}')
    pool = calls.get_items("Items", calls.uniform_keys(count, rng))
    by_key = replace(server, key=endpoint.create_key(role))
    by_token = replace(server, key=assume(endpoint, role, Tags=TAGS).key)

    with (
        Load(by_key, pool, calls.ITEM_BYTES) as static,
        Load(by_token, pool, calls.ITEM_BYTES) as temporary,
    ):
        with_token, with_key = alternate([temporary, static], CONNECTIONS, seconds, rounds)
        yield from judge("GetItem, session token / access key", with_token, with_key, TOKEN_TARGET)

        default, none, everything = (
            partial(run_logging, endpoint, static, level, seconds)
            for level in ("ddl", "none", "all")
        )
        logged, unlogged = take_turns([default, none], rounds)
        yield from judge("GetItem, default logging / none", logged, unlogged, LOGGING_TARGET)

        logged, unlogged = take_turns([everything, none], min(rounds, ROUNDS), warm_up=False)
        show("GetItem by dynamo.log_requests", {"all": logged, "none": unlogged}, with_ratio=True)

    parameters = {"RoleArn": role_arn(role), "RoleSessionName": "bench", "Tags": TAGS}
    with Load(server, [StsCall("AssumeRole", parameters, endpoint=endpoint)]) as load:
        [issuing] = alternate([load], CONNECTIONS, seconds, min(rounds, ROUNDS))
        show("STS", {"AssumeRole with a tag": issuing})
