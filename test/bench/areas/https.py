"""Requests over TLS, against the same requests without it."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace

from bench.measure import Options, Result, compare_rates, durable_database
from bench.operations import BASIC, MULTI_ITEM, chosen, on_each
from bench.report import rates
from bench.servers import open_endpoint, our_server
from cluster import Cluster
from harness import Database
from harness.endpoint import HOST

TARGET = 0.75


def configure_tls(cluster: Cluster) -> None:
    """With a self-signed certificate, from the next start."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        f" -subj /CN=bench -addext subjectAltName=IP:{HOST} -keyout tls.key -out tls.crt"
    )
    subprocess.run(command.split(), cwd=cluster.data, check=True, capture_output=True)
    for name in ("tls.key", "tls.crt"):
        shutil.chown(cluster.data / name, cluster.data.owner())
        (cluster.data / name).chmod(0o600)
    cluster.configure({"dynamo.http_tls_certificate": "tls.crt", "dynamo.http_tls_key": "tls.key"})


def run(db: Database, options: Options) -> Iterator[Result]:
    operations = chosen(BASIC, MULTI_ITEM)
    # An endpoint speaks only one of the two protocols, so each has a cluster.
    with durable_database({}) as secure_db:
        configure_tls(secure_db.cluster)
        sites = [
            (secure_db, replace(our_server(open_endpoint(secure_db)), name="HTTPS")),
            (db, replace(our_server(open_endpoint(db)), name="HTTP")),
        ]
        for operation in operations:
            secure, plain = on_each(sites, operation, options)
            name = f"{operation.name} over HTTPS / HTTP"
            yield compare_rates(name, rates(secure), rates(plain), TARGET)
