"""Three nodes under Patroni, with etcd and HAProxy, from the files in deploy/.

This is behind `make cluster` and the tests of failover. The folder must be one
that the server's account can reach, as those under .local are.
"""

import argparse
import contextlib
import hashlib
import http.client
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cluster import (
    BINDIR,
    CHECKOUT,
    LOCAL,
    SERVER_ACCOUNT,
    SUPERUSER,
    Cluster,
    make_private_folder,
)
from daemon import Daemon, freeze, process_in, send
from playground import ACCESS_KEY_ID, aws_exports, port_number, run_sql, secret_access_key
from waiting import wait_until

DEPLOY = CHECKOUT / "deploy"
PATRONI_PYTHON = LOCAL / "patroni/bin/python"

# Not the usual ports, on which the machine's own servers may listen at every address.
HTTP_PORT = 18000
SQL_PORT = 15432
PATRONI_PORT = 18008
ETCD_PORT = 12379
ETCD_PEER_PORT = 12380

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Place:
    """An IPv4 address that the caller can reach, and a prefix, such as `ip netns exec NAME`."""

    address: str
    prefix: Sequence[str] = ()

    def require_free(self, *ports: int) -> None:
        for port in [] if self.prefix else ports:
            try:
                socket.create_server((self.address, port)).close()
            except OSError as error:
                reason = os.strerror(error.errno or 0)
                raise RuntimeError(f"Cannot listen on {self.address}:{port}: {reason}.") from None

    def answers(self, port: int, path: str) -> bool:
        connection = http.client.HTTPConnection(self.address, port, timeout=1)
        with (
            contextlib.closing(connection),
            contextlib.suppress(OSError, http.client.HTTPException),
        ):
            connection.request("GET", path)
            return connection.getresponse().status == 200
        return False


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)
    if SERVER_ACCOUNT:
        shutil.chown(path, SERVER_ACCOUNT, SERVER_ACCOUNT)


def read_environment(path: Path) -> dict[str, str]:
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return dict(line.split("=", 1) for line in lines)


class Server(Cluster):
    """A node's PostgreSQL, for connecting and for its log. Only Patroni starts it."""

    def __init__(self, data: Path, log: Path, trio: "Trio") -> None:
        super().__init__(data)
        self.log = log
        self._trio = trio

    def conninfo(self, database: str = "postgres") -> str:
        return self._trio.conninfo_at(str(self.host), SQL_PORT, database)

    def environment(self, database: str = "postgres") -> dict[str, str]:
        return super().environment(database) | {
            "PGPORT": str(SQL_PORT),
            "PGPASSWORD": self._trio.secret("superuser"),
            "PGCONNECT_TIMEOUT": "2",
        }


class Node:
    """Patroni and its PostgreSQL. The etcd member at the same place outlives their faults."""

    def __init__(self, trio: "Trio", name: str, place: Place) -> None:
        self.name = name
        self.place = place
        self.folder = trio.folder / name
        self.url = f"http://{place.address}:{HTTP_PORT}"
        self.etcd = Daemon("etcd", self.folder, place.prefix)
        self._trio = trio
        self.patroni = Daemon("server", self.folder, place.prefix)  # PostgreSQL inherits the log
        self._paused: list[int] = []
        self.server = Server(self.folder / "data", self.patroni.log, trio)

    def __repr__(self) -> str:
        return self.name

    def conninfo(self, database: str = "postgres") -> str:
        """For the superuser, on a Unix socket, which no network fault cuts."""
        return self.server.conninfo(database)

    def start(self) -> None:
        """Return at once, before the node has joined."""
        configuration = self.folder / "patroni"
        for folder in (self.folder, configuration, self.server.host):
            make_private_folder(folder)
        write_private(configuration / "patroni.yml", (DEPLOY / "patroni.yml").read_text())

        # Patroni has no variables for these, but merges a folder's files. JSON is YAML.
        parameters = {
            "dynamo.http_listen": self.place.address,
            "dynamo.http_port": HTTP_PORT,
            "unix_socket_directories": str(self.server.host),
        }
        site = json.dumps({"postgresql": {"parameters": parameters}})
        write_private(configuration / "site.yml", site)

        # The server's account may be unable to read the checkout.
        program = self.folder / "run_patroni.py"
        write_private(program, (DEPLOY / program.name).read_text())
        self.patroni.start([PATRONI_PYTHON, program, configuration], self._patroni_environment())

    def kill(self) -> None:
        """Send SIGKILL to Patroni and every process of PostgreSQL, and wait until they are gone."""
        pids = self._freeze()
        send(pids, signal.SIGKILL)
        self.patroni.end(signal.SIGKILL)
        wait_until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids))
        self._paused = []

    def pause(self) -> None:
        self._paused = self._freeze()

    def freeze_server(self) -> list[int]:
        """Send SIGSTOP to PostgreSQL alone, and return its processes."""
        return freeze(process_in(self.server.data / "postmaster.pid", self.server.data))

    def resume(self) -> None:
        send(self._paused, signal.SIGCONT)
        self._paused = []

    def stop(self) -> None:
        """Shut down cleanly, if that takes no more than a moment."""
        self.resume()
        with contextlib.suppress(TimeoutError):
            self.patroni.end(signal.SIGTERM, timeout=15)
        self.kill()
        shutil.rmtree(self.server.host, ignore_errors=True)

    def is_running(self) -> bool:
        return bool(self.patroni.pids()) and not self._paused

    def is_leader(self) -> bool:
        """Patroni says so as soon as it holds the lease, even before promotion."""
        has_lease = self.is_running() and self.place.answers(PATRONI_PORT, "/primary")
        return has_lease and self.holds("NOT pg_is_in_recovery()")

    def holds(self, condition: str) -> bool:
        """Whether the server is up, and finds the SQL condition true."""
        command: list[str | Path] = [BINDIR / "psql", "-XAtc", f"SELECT {condition}"]
        result = subprocess.run(
            command, env=self.server.environment(), capture_output=True, text=True, check=False
        )
        return result.stdout == "t\n"

    def start_etcd(self) -> None:
        make_private_folder(self.folder)
        environment = read_environment(DEPLOY / "etcd.env") | {
            "ETCD_NAME": self.name,
            "ETCD_LISTEN_CLIENT_URLS": self._etcd_url(ETCD_PORT),
            "ETCD_ADVERTISE_CLIENT_URLS": self._etcd_url(ETCD_PORT),
            "ETCD_LISTEN_PEER_URLS": self._etcd_url(ETCD_PEER_PORT),
            "ETCD_INITIAL_ADVERTISE_PEER_URLS": self._etcd_url(ETCD_PEER_PORT),
            "ETCD_INITIAL_CLUSTER": ",".join(
                f"{node.name}={node._etcd_url(ETCD_PEER_PORT)}" for node in self._trio.nodes
            ),
        }
        for side in ("ETCD", "ETCD_PEER"):
            environment[f"{side}_TRUSTED_CA_FILE"] = str(self._trio.certificate)
            environment[f"{side}_CERT_FILE"] = str(self._trio.certificate)
            environment[f"{side}_KEY_FILE"] = str(self._trio.key)
        self.etcd.start(["etcd", "--data-dir", self.folder / "etcd"], environment)

    def _etcd_url(self, port: int) -> str:
        return f"https://{self.place.address}:{port}"

    def _patroni_environment(self) -> dict[str, object]:
        trio = self._trio
        variables = {
            "NAME": self.name,
            "LOG_DIR": self.folder,
            "RESTAPI_LISTEN": f"{self.place.address}:{PATRONI_PORT}",
            "RESTAPI_CONNECT_ADDRESS": f"{self.place.address}:{PATRONI_PORT}",
            "RESTAPI_USERNAME": "patroni",
            "RESTAPI_PASSWORD": trio.secret("patroni"),
            "ETCD3_HOSTS": ",".join(f"{node.place.address}:{ETCD_PORT}" for node in trio.nodes),
            "ETCD3_CACERT": trio.certificate,
            "ETCD3_CERT": trio.certificate,
            "ETCD3_KEY": trio.key,
            "POSTGRESQL_LISTEN": f"{self.place.address}:{SQL_PORT}",
            "POSTGRESQL_CONNECT_ADDRESS": f"{self.place.address}:{SQL_PORT}",
            "POSTGRESQL_DATA_DIR": self.server.data,
            "POSTGRESQL_BIN_DIR": BINDIR,
            "SUPERUSER_USERNAME": SUPERUSER,
            "SUPERUSER_PASSWORD": trio.secret("superuser"),
            "REPLICATION_USERNAME": "replicator",
            "REPLICATION_PASSWORD": trio.secret("replicator"),
        }
        return {f"PATRONI_{name}": value for name, value in variables.items()}

    def _freeze(self) -> list[int]:
        """The postmaster is no child of Patroni's."""
        return freeze(self.patroni.pids()) + self.freeze_server()


class Trio:
    """The cluster in a folder, which need not exist yet.

    By default each folder has loopback addresses of its own. HAProxy listens on
    `port` for the primary, and on the next two for the standbys and for SQL.
    """

    def __init__(
        self,
        folder: Path,
        places: Sequence[Place] | None = None,
        proxy: Place | None = None,
        port: int = HTTP_PORT,
    ) -> None:
        digest = hashlib.sha256(bytes(folder)).digest()
        network = f"127.{1 + digest[0] % 254}.{digest[1]}"
        places = places or [Place(f"{network}.{number}") for number in (1, 2, 3)]
        self.folder = folder
        self.certificate = folder / "etcd.crt"
        self.key = folder / "etcd.key"
        self.nodes = [Node(self, f"node{n}", place) for n, place in enumerate(places, 1)]
        self.proxy = proxy or Place(f"{network}.4")
        self.haproxy = Daemon("haproxy", folder, self.proxy.prefix)
        self.port = port
        self.primary_url = f"http://{self.proxy.address}:{port}"
        self.standby_url = f"http://{self.proxy.address}:{port + 1}"

    def start(self) -> None:
        """Return once it is healthy, with the extension in the database `postgres`."""
        self.proxy.require_free(self.port, self.port + 1, self.port + 2)
        for node in self.nodes:
            node.place.require_free(HTTP_PORT, SQL_PORT, PATRONI_PORT, ETCD_PORT, ETCD_PEER_PORT)
        make_private_folder(self.folder)
        if not self.certificate.exists():
            self._make_certificate()
        try:
            for node in self.nodes:
                node.start_etcd()
            for node in self.nodes:
                node.start()
            self._start_haproxy()
            self.wait_until_healthy()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """The leader goes last, or another would take over."""
        self.haproxy.end(signal.SIGTERM)
        for node in sorted(self.nodes, key=Node.is_leader):
            node.stop()
        for node in self.nodes:
            node.etcd.end(signal.SIGKILL)  # or it would try to hand over to the others

    def leader(self, timeout: float = 60) -> Node:
        """Wait until just one of the running nodes is the leader."""

        def sole_leader() -> list[Node]:
            leaders = [node for node in self.nodes if node.is_leader()]
            return leaders if len(leaders) == 1 else []

        return wait_until(sole_leader, timeout, POLL_SECONDS)[0]

    def wait_until_healthy(self, timeout: float = 120) -> None:
        """Wait until any one node could be lost, with no harm to writes or streams."""
        try:
            wait_until(lambda: not self.ailment(), timeout, POLL_SECONDS)
        except TimeoutError:
            raise TimeoutError(f"{self.ailment()}: see the logs in {self.folder}") from None

    def ailment(self) -> str | None:
        """The first thing that keeps the cluster from being healthy."""
        leaders = [node for node in self.nodes if node.is_leader()]
        if len(leaders) != 1:
            return f"there are {len(leaders)} leaders"
        for node in self.nodes:
            if node not in leaders and not node.place.answers(PATRONI_PORT, "/quorum"):
                return f"{node} is not a quorum standby"
        streaming = "count(*) = 2 FROM pg_stat_replication WHERE (state, sync_state) = "
        if not leaders[0].holds(streaming + "('streaming', 'quorum')"):
            return "the standbys are not both streaming"
        for node in self.nodes:
            if not node.holds("ready FROM dynamo_stream_slot"):
                return f"the streams' slot is not ready on {node}"
        if not self.proxy.answers(self.port, "/primary"):
            return "HAProxy has no primary"
        if not self.proxy.answers(self.port + 1, "/standby"):
            return "HAProxy has no standby"
        return None

    def conninfo(self, database: str = "postgres") -> str:
        """For the superuser, on the primary, through HAProxy."""
        return self.conninfo_at(self.proxy.address, self.port + 2, database)

    def conninfo_at(self, host: str, port: int, database: str) -> str:
        password = self.secret("superuser")
        return f"host={host} port={port} user={SUPERUSER} password={password} dbname={database}"

    def access_key(self) -> tuple[str, str]:
        """The id and secret of a key of the superuser's."""
        return ACCESS_KEY_ID, secret_access_key(self.leader().server)

    def secret(self, name: str) -> str:
        path = self.folder / f"{name}.password"
        if not path.exists():
            write_private(path, secrets.token_hex(16))
        return path.read_text()

    def _make_certificate(self) -> None:
        """One certificate serves etcd and its clients, and is its own authority."""
        # etcd checks where a peer calls from, which on loopback is 127.0.0.1.
        addresses = ["127.0.0.1", *(node.place.address for node in self.nodes)]
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650"
        names = "subjectAltName=" + ",".join(f"IP:{address}" for address in addresses)
        options = ["-subj", "/O=dynamo", "-addext", names, "-keyout", str(self.key)]
        write_private(self.key, "")
        pem = subprocess.run([*command.split(), *options], capture_output=True, check=True).stdout
        write_private(self.certificate, pem.decode())

    def _start_haproxy(self) -> None:
        configuration = self.folder / "haproxy.cfg"
        write_private(configuration, (DEPLOY / "haproxy.cfg").read_text())
        variables = {
            "BIND": self.proxy.address,
            "PRIMARY_PORT": self.port,
            "STANDBY_PORT": self.port + 1,
            "SQL_PORT": self.port + 2,
            "NODE_HTTP_PORT": HTTP_PORT,
            "NODE_SQL_PORT": SQL_PORT,
            "NODE_PATRONI_PORT": PATRONI_PORT,
            **{node.name.upper(): node.place.address for node in self.nodes},
        }
        environment = {f"DYNAMO_{name}": value for name, value in variables.items()}
        self.haproxy.start(["haproxy", "-f", configuration], environment)


@contextlib.contextmanager
def temporary_trio(
    places: Sequence[Place] | None = None, proxy: Place | None = None
) -> Iterator[Trio]:
    """A healthy cluster, which is removed afterwards. Its logs go to build/last-trio."""
    with tempfile.TemporaryDirectory(prefix="trio-", dir=LOCAL) as holder:
        Path(holder).chmod(0o755)
        trio = Trio(Path(holder, "trio"), places, proxy)
        try:
            trio.start()
            yield trio
        finally:
            trio.stop()
            kept = CHECKOUT / "build/last-trio"
            kept.mkdir(parents=True, exist_ok=True)
            for log in [trio.haproxy.log, *trio.folder.glob("node?/*.log")]:
                if log.exists():
                    shutil.copyfile(log, kept / f"{log.parent.name}-{log.name}")


def run(trio: Trio) -> None:
    trio.stop()  # running servers would keep the old library, and the ports
    trio.start()
    leader = trio.leader()
    version = run_sql(leader.server, "-Atc", "SHOW server_version").split()[0]
    print(f"""\
Three nodes of PostgreSQL {version} are running, led by {leader}.
  Files:     {trio.folder}
  Connect:   psql '{trio.conninfo()}'
  Standbys:  {trio.standby_url}
  Stop:      make cluster-stop

{aws_exports(trio.primary_url, leader.server)}""")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["start", "stop"])
    parser.add_argument("--port", type=port_number, default=8000, help="the first of HAProxy's 3")
    arguments = parser.parse_args()
    if arguments.port > 65533:
        parser.error("HAProxy also needs the two ports after --port")
    trio = Trio(LOCAL / "trio", proxy=Place("127.0.0.1"), port=arguments.port)
    try:
        if arguments.command == "start":
            run(trio)
        else:
            trio.stop()
    except (RuntimeError, TimeoutError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
