"""A Citus cluster of private servers on this machine.

A node's name is the folder of its Unix socket. So the nodes trust each other's connections,
under any role, and no other user of the machine can make one.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import psycopg

from cluster import BINDIR, PORT, Cluster, Settings, pg_config, stream_settings, temporary_cluster
from harness.database import Database
from harness.internals import TABLES_AND_GLOBAL_INDEXES
from waiting import wait_until

MISSING = "this PostgreSQL has no Citus: set PG_CONFIG to one that has"

# Until the transaction ends, nobody else deletes from pg_dist_transaction.
HOLD_OFF_RECOVERY = "SELECT recover_prepared_transactions()"

TEMPLATE = "citus_template"

NODE_SETTINGS: Settings = {
    "shared_preload_libraries": "citus, dynamo",
    "citus.enable_statistics_collection": "off",
    "citus.node_conninfo": "sslmode=disable",
    "citus.recover_2pc_interval": "1s",
    "citus.shard_count": 4,
    "max_prepared_transactions": 200,
    "max_worker_processes": 48,
}
DISTRIBUTING: Settings = {"dynamo.distribute_new_tables": "on"}

UNDISTRIBUTED = f"""
    SELECT c.oid::regclass::text
    FROM pg_class c
    WHERE c.oid IN ({TABLES_AND_GLOBAL_INDEXES})
      AND NOT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = c.oid AND partmethod = 'h')
    ORDER BY relname
"""


def check_distributed(db: Database) -> None:
    """Of the tables and global indexes that tests have left."""
    with contextlib.closing(Database(db.cluster, db.name)) as fresh:
        installed = fresh.sql("SELECT 1 FROM pg_extension WHERE extname = 'dynamo'")
        local = installed and fresh.sql(UNDISTRIBUTED)
    assert not local, f"these were not distributed: {local}"


def has_citus() -> bool:
    return Path(pg_config("--sharedir"), "extension/citus.control").exists()


def run_on(node: Cluster, database: str, *statements: str) -> None:
    with contextlib.closing(Database(node, database)) as db:
        for statement in statements:
            db.sql(statement)


def roll_back_prepared(node: Cluster, database: str) -> None:
    """Dropping the coordinator's database can leave some, or some on their way."""
    others = """SELECT FROM pg_stat_activity WHERE datname = %s
                AND starts_with(query, 'PREPARE') AND state = 'active'"""
    with contextlib.closing(Database(node, "template1")) as admin:
        wait_until(lambda: not admin.sql(others, database))
        prepared = admin.sql("SELECT gid FROM pg_prepared_xacts WHERE database = %s", database)
    for (gid,) in prepared:
        run_on(node, database, f"ROLLBACK PREPARED '{gid}'")


def vacate(node: Cluster, database: str) -> None:
    """Citus's maintenance daemon would keep it from being copied or dropped."""
    query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
    with contextlib.closing(Database(node, "template1")) as admin:
        admin.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        wait_until(lambda: not admin.sql(query, database))


class Citus:
    """The settings go to every node, but for the endpoint's port.

    db is the database postgres, on the coordinator. It spans every worker, as do those that
    create_database() makes.
    """

    def __init__(
        self,
        cleanup: contextlib.ExitStack,
        settings: Settings,
        initdb_options: Sequence[str],
        bindir: Path,
    ) -> None:
        self._bindir = bindir
        self._cleanup = cleanup
        self._settings = {**stream_settings("citus"), **NODE_SETTINGS, **settings}
        self._initdb_options = initdb_options
        self._templated: list[Cluster] = []
        self.workers: list[Cluster] = []
        self.coordinator = self._start_node({})
        self.db = cleanup.enter_context(contextlib.closing(Database(self.coordinator)))
        self._register_coordinator(self.db)

    @property
    def nodes(self) -> list[Cluster]:
        return [self.coordinator, *self.workers]

    def start_worker(self) -> Cluster:
        """One that no database knows of yet."""
        self.workers.append(self._start_node({"dynamo.http_port": 0}))
        return self.workers[-1]

    def add_worker(self) -> Cluster:
        """Start one and add it to db. It has no shards until a rebalance."""
        worker = self.start_worker()
        self.register(self.db, worker)
        return worker

    def register(self, db: Database, worker: Cluster) -> None:
        db.sql("SELECT citus_add_node(%s, %s)", str(worker.host), PORT)

    def create_database(self, name: str) -> Database:
        """Close it, or drop it."""
        for node in self.nodes:
            if node not in self._templated:
                self._create_template(node)
            run_on(node, "template1", f"CREATE DATABASE {name} TEMPLATE {TEMPLATE}")
        db = Database(self.coordinator, name)
        self._register_coordinator(db)
        for worker in self.workers:
            self.register(db, worker)
        return db

    def drop_database(self, db: Database) -> None:
        db.close()
        for node in self.nodes:
            with contextlib.suppress(psycopg.errors.InvalidCatalogName):  # on a newer worker
                if node is not self.coordinator:
                    roll_back_prepared(node, db.name)
                vacate(node, db.name)
                run_on(node, "template1", f"DROP DATABASE {db.name} WITH (FORCE)")

    def crash(self, node: Cluster) -> None:
        """kill -9 it, and start it again."""
        node.kill()
        node.start()

    def new_crashes(self) -> list[str]:
        return [crash for node in self.nodes for crash in node.new_crashes()]

    def save_logs(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for number, node in enumerate(self.nodes):
            name = f"worker-{number}" if number else "coordinator"
            (folder / f"{name}.log").write_bytes(node.log.read_bytes())

    def _start_node(self, settings: Settings) -> Cluster:
        node = self._cleanup.enter_context(temporary_cluster(self._bindir))
        node.create("--no-sync", *self._initdb_options)
        node.configure({**self._settings, "citus.local_hostname": str(node.host), **settings})
        node.start()
        run_on(node, "postgres", "CREATE EXTENSION citus", "CREATE EXTENSION dynamo")
        return node

    def _register_coordinator(self, db: Database) -> None:
        db.sql("SELECT citus_set_coordinator_host(%s, %s)", str(self.coordinator.host), PORT)

    def _create_template(self, node: Cluster) -> None:
        run_on(node, "template1", f"CREATE DATABASE {TEMPLATE}")
        run_on(node, TEMPLATE, "CREATE EXTENSION citus", "CREATE EXTENSION dynamo")
        vacate(node, TEMPLATE)
        self._templated.append(node)


@contextlib.contextmanager
def running_citus(
    settings: Settings, workers: int = 2, initdb_options: Sequence[str] = (), bindir: Path = BINDIR
) -> Iterator[Citus]:
    if not has_citus():
        raise RuntimeError(MISSING)
    with contextlib.ExitStack() as cleanup:
        citus = Citus(cleanup, settings, initdb_options, bindir)
        for _ in range(workers):
            citus.add_worker()
        yield citus
