"""GetItem against the least that the endpoint can do, which is to answer `GET /`."""

from collections.abc import Iterator

from bench.measure import Options, Result, compare_rates
from bench.operations import GET_ITEM, generated_pool
from bench.report import CONNECTIONS, alternate, rates, show
from bench.servers import open_endpoint, our_server
from bench.wrk import Load, Ping
from harness import Database

TARGET = 0.5


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    with (
        generated_pool(db, server, GET_ITEM, options) as pool,
        Load(server, pool, GET_ITEM.least_bytes) as gets,
        Load(server, [Ping()]) as pings,
    ):
        ours, empty = alternate([gets, pings], CONNECTIONS, options.duration, options.rounds)
    show(f"{CONNECTIONS} connections", {"GetItem": ours, "GET /": empty}, with_ratio=True)
    yield compare_rates("GetItem / the empty reply", rates(ours), rates(empty), TARGET)
