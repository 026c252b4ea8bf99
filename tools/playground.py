"""The lasting cluster behind `make run`, `make psql` and `make stop`."""

import argparse
import contextlib
import http.client
import os
import socket
import subprocess
import sys
from pathlib import Path

from cluster import BINDIR, CHECKOUT, LOCAL, SERVER_ACCOUNT, SUPERUSER, Cluster, stream_settings
from waiting import wait_until

HOST = "127.0.0.1"
ACCESS_KEY_ID = "playground"


def run_sql(cluster: Cluster, *arguments: str) -> str:
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    command: list[str | Path] = [BINDIR / "psql", *options, *arguments]
    return subprocess.check_output(command, env=cluster.environment(), text=True)


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        sys.exit(
            f"Cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}.\n"
            'Choose another port with "make run PORT=...".'
        )


def require_ours(cluster: Cluster) -> None:
    """Under sudo the server has another account, so the two ways cannot be mixed."""
    account = SERVER_ACCOUNT or Path("/proc/self").owner()
    if cluster.data.exists() and cluster.data.owner() != account:
        sys.exit(
            f"{cluster.data} belongs to {cluster.data.owner()}, not to {account}.\n"
            'Call make as you did for the first "make run": with sudo, or without.'
        )


def is_healthy(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/")
            return connection.getresponse().status == 200
        except OSError:
            return False


def secret_access_key(cluster: Cluster) -> str:
    """The key is made once. It has the role of `make psql`, so both see the same tables."""
    query = f"""SELECT coalesce(
        (SELECT (dynamo_internal.disclose(k)).secret::text
         FROM dynamo_internal.access_keys k WHERE id = '{ACCESS_KEY_ID}'),
        (dynamo_create_access_key('{SUPERUSER}', '{ACCESS_KEY_ID}')).secret_access_key)"""
    return run_sql(cluster, "--tuples-only", "--no-align", f"--command={query}").strip()


def aws_exports(url: str, cluster: Cluster) -> str:
    return f"""\
For the AWS SDKs and CLI (before 2.13, add --endpoint-url, or it will call AWS):
  export AWS_ENDPOINT_URL={url}
  export AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
  export AWS_ACCESS_KEY_ID={ACCESS_KEY_ID}
  export AWS_SECRET_ACCESS_KEY={secret_access_key(cluster)}
  unset AWS_SESSION_TOKEN AWS_PROFILE"""


def start(cluster: Cluster, port: int) -> None:
    cluster.stop()  # a running server would keep the old library, and the port
    require_free(port)
    if not (cluster.data / "PG_VERSION").exists():
        cluster.create()
    cluster.configure({"dynamo.http_port": port, **stream_settings()})
    cluster.start()
    run_sql(
        cluster,
        "--command=SET client_min_messages = warning",
        "--command=CREATE EXTENSION IF NOT EXISTS dynamo",
        "--command=ALTER EXTENSION dynamo UPDATE",
    )
    try:
        wait_until(lambda: is_healthy(port))
    except TimeoutError:
        sys.exit(f"The endpoint did not start: see {cluster.log}.")


def run(cluster: Cluster, port: int) -> None:
    start(cluster, port)
    print(run_sql(cluster, f"--file={CHECKOUT / 'tools/tour.sql'}"), end="")
    print(f"""\
PostgreSQL is running, with its data in {cluster.data}.
  Connect:  make psql
       or:  psql '{cluster.conninfo()}'
  Stop:     make stop

{aws_exports(f"http://{HOST}:{port}", cluster)}""")


def psql(cluster: Cluster) -> None:
    if not cluster.is_running():
        sys.exit('The server is not running: start it with "make run".')
    os.execve(BINDIR / "psql", ["psql"], cluster.environment())


def port_number(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 65535")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run", "psql", "stop"])
    parser.add_argument("--port", type=port_number, default=8000, help="of the HTTP endpoint")
    arguments = parser.parse_args()
    cluster = Cluster(LOCAL / "data")
    require_ours(cluster)
    try:
        match arguments.command:
            case "run":
                run(cluster, arguments.port)
            case "psql":
                psql(cluster)
            case "stop":
                cluster.stop()
    except (RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
