"""Requests over TLS, against the same requests without it."""

from collections.abc import Iterator
from dataclasses import replace

from bench.measure import Options, Result, compare_rates, durable_database
from bench.operations import BASIC, MULTI_ITEM, chosen, on_each
from bench.report import rates
from bench.servers import open_endpoint, our_server
from harness import Database
from harness.certificates import write_certificate

TARGET = 0.75


def run(db: Database, options: Options) -> Iterator[Result]:
    operations = chosen(BASIC, MULTI_ITEM)
    # An endpoint speaks only one of the two protocols, so each has a cluster.
    with durable_database({}) as secure_db:
        secure_db.cluster.configure(write_certificate(secure_db.cluster.data))
        sites = [
            (secure_db, replace(our_server(open_endpoint(secure_db)), name="HTTPS")),
            (db, replace(our_server(open_endpoint(db)), name="HTTP")),
        ]
        for operation in operations:
            secure, plain = on_each(sites, operation, options)
            name = f"{operation.name} over HTTPS / HTTP"
            yield compare_rates(name, rates(secure), rates(plain), TARGET)
