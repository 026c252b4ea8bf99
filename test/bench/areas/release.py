"""The CPU for a request over HTTP, against that of release 1.0."""

from collections.abc import Iterator
from dataclasses import replace

from bench.measure import Options, Result, compare_costs, durable_database
from bench.operations import GET_ITEM, PUT_ITEM, UPDATE_ITEM, chosen, on_each
from bench.report import cpus
from bench.servers import open_endpoint, our_server
from harness import Database
from release.released import COMMITS, has_source, stage

VERSION = "1.0"

# Times the release's CPU.
LIMITS = {GET_ITEM: 0.7, PUT_ITEM: 0.5, UPDATE_ITEM: 0.5}


def run(db: Database, options: Options) -> Iterator[Result]:
    operations = chosen(LIMITS)
    if not has_source(VERSION):
        yield Result(f"release {VERSION} cannot be built without commit {COMMITS[VERSION]}", False)
        return
    with durable_database({}, stage(VERSION, optimized=True)) as old_db:
        installed = old_db.value("SELECT extversion FROM pg_extension WHERE extname = 'dynamo'")
        if installed != VERSION:
            raise RuntimeError(f"the cluster for release {VERSION} has version {installed}")
        old_server = replace(our_server(open_endpoint(old_db)), name=f"release {VERSION}")
        sites = [(db, our_server(open_endpoint(db))), (old_db, old_server)]
        for operation in operations:
            ours, old = on_each(sites, operation, options)
            name = f"CPU of {operation.name} / release {VERSION}"
            yield compare_costs(name, cpus(ours), cpus(old), LIMITS[operation])
