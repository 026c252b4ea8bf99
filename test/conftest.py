"""Fixtures for every test. doc/development.md describes them."""

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from cluster import (
    CHECKOUT,
    LOCAL,
    Cluster,
    Settings,
    make_private_folder,
    pg_config,
    stream_settings,
    temporary_cluster,
)
from harness import Database
from harness.citus import DISTRIBUTING, Citus, check_distributed, running_citus
from harness.endpoint import Endpoint, free_port
from harness.s3 import S3, WEED, running_s3

pytest_plugins = ["harness.summary", "harness.rerun"]

TEMPLATE = "dynamo_template"
TEST_SETTINGS: Settings = {"fsync": "off", "timezone": "UTC"}

# Tests have few items, but on the shared cluster and on Citus they still get several partitions.
SEVERAL_PARTITIONS: Settings = {"dynamo.small_table_size": 0}

database_numbers = itertools.count(1)
table_numbers = itertools.count(1)


def collation_options() -> list[str]:
    """A default collation that is not byte order shows up a missing COLLATE "C"."""
    header = Path(pg_config("--includedir-server"), "pg_config.h").read_text()
    return ["--locale-provider=icu", "--icu-locale=en-US"] if "#define USE_ICU" in header else []


def fail_on_crash(cluster: Cluster) -> None:
    if crashes := cluster.new_crashes():
        if cluster.is_running():
            cluster.stop("immediate")
            cluster.start()  # waits out recovery, for the next test
        pytest.fail("\n".join(["the server crashed:", *crashes]), pytrace=False)


@contextlib.contextmanager
def running_cluster(settings: Settings, standby_of: Cluster | None = None) -> Iterator[Cluster]:
    with temporary_cluster() as cluster:
        if standby_of:
            cluster.create_standby(standby_of)
            cluster.configure({"dynamo.http_port": 0})  # or it would want its primary's
        else:
            cluster.create("--no-sync", *collation_options())
        cluster.configure({**TEST_SETTINGS, **stream_settings(), **settings})
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
            (CHECKOUT / "build/last-server.log").write_bytes(cluster.log.read_bytes())
        fail_on_crash(cluster)


@contextlib.contextmanager
def running_endpoint(settings: Settings) -> Iterator[Endpoint]:
    with running_cluster({"dynamo.http_port": free_port(), **settings}) as cluster:
        endpoint = Endpoint(cluster)
        with contextlib.closing(endpoint.db):
            yield endpoint


@contextlib.contextmanager
def fresh_database(cluster: Cluster, template: str) -> Iterator[Database]:
    name = f"test_{next(database_numbers)}"
    with contextlib.closing(Database(cluster)) as admin:
        admin.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    with contextlib.closing(Database(cluster, name)) as database:
        yield database
    fail_on_crash(cluster)
    with contextlib.closing(Database(cluster)) as admin:
        admin.sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def checked_citus(settings: Settings, workers: int = 2) -> Iterator[Citus]:
    settings = {**TEST_SETTINGS, **SEVERAL_PARTITIONS, "dynamo.http_port": free_port(), **settings}
    with running_citus(settings, workers, collation_options()) as citus:
        try:
            yield citus
        finally:
            citus.save_logs(CHECKOUT / "build/last-citus")
        for node in citus.nodes:
            fail_on_crash(node)


@contextlib.contextmanager
def distributing_endpoint(settings: Settings) -> Iterator[Endpoint]:
    with checked_citus({**DISTRIBUTING, **settings}) as citus:
        endpoint = Endpoint(citus.coordinator)
        with contextlib.closing(endpoint.db):
            yield endpoint
        if citus.coordinator.is_running():
            check_distributed(endpoint.db)


@contextlib.contextmanager
def distributing_database(citus: Citus) -> Iterator[Database]:
    database = citus.create_database(f"test_{next(database_numbers)}")
    try:
        yield database
        for node in citus.nodes:
            fail_on_crash(node)
        check_distributed(database)
    finally:
        citus.drop_database(database)


@pytest.fixture(scope="session")
def distributing() -> Iterator[Citus]:
    """Holds db and module_db when tests are rerun on Citus."""
    with checked_citus({**DISTRIBUTING, "dynamo.http_port": 0}) as citus:
        yield citus


def database_for(
    request: pytest.FixtureRequest, cluster: Cluster
) -> AbstractContextManager[Database]:
    if request.config.option.citus:
        return distributing_database(request.getfixturevalue("distributing"))
    return fresh_database(cluster, TEMPLATE)


def endpoint_for(config: pytest.Config, settings: Settings) -> AbstractContextManager[Endpoint]:
    return distributing_endpoint(settings) if config.option.citus else running_endpoint(settings)


@pytest.fixture(scope="session")
def citus() -> Iterator[Citus]:
    with checked_citus({}) as citus:
        yield citus


@pytest.fixture
def make_citus() -> Iterator[Callable[..., Citus]]:
    with contextlib.ExitStack() as clusters:

        def make(settings: Settings | None = None, workers: int = 2) -> Citus:
            return clusters.enter_context(checked_citus(settings or {}, workers))

        yield make


@pytest.fixture(scope="session")
def cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    if request.config.option.citus:
        yield request.getfixturevalue("distributing").coordinator
        return
    with running_cluster(SEVERAL_PARTITIONS) as cluster:
        with contextlib.closing(Database(cluster)) as admin:
            admin.sql(f"CREATE DATABASE {TEMPLATE}")
        with contextlib.closing(Database(cluster, TEMPLATE)) as template:
            template.sql("CREATE EXTENSION dynamo")
        yield cluster


@pytest.fixture(autouse=True)
def blame_crash_on_test(request: pytest.FixtureRequest) -> Iterator[None]:
    cluster = request.getfixturevalue("cluster") if "cluster" in request.fixturenames else None
    endpoint = request.getfixturevalue("endpoint") if "endpoint" in request.fixturenames else None
    citus = request.getfixturevalue("citus") if "citus" in request.fixturenames else None
    yield
    for node in citus.nodes if citus else []:
        fail_on_crash(node)
    if cluster:
        fail_on_crash(cluster)
    if endpoint:
        fail_on_crash(endpoint.cluster)


@pytest.fixture
def db(request: pytest.FixtureRequest, cluster: Cluster) -> Iterator[Database]:
    with database_for(request, cluster) as database:
        yield database


@pytest.fixture(scope="module")
def module_db(request: pytest.FixtureRequest, cluster: Cluster) -> Iterator[Database]:
    with database_for(request, cluster) as database:
        yield database


@pytest.fixture
def empty_db(cluster: Cluster) -> Iterator[Database]:
    with fresh_database(cluster, "template0") as database:
        yield database


@pytest.fixture
def make_cluster() -> Iterator[Callable[..., Cluster]]:
    with contextlib.ExitStack() as clusters:

        def make(settings: Settings | None = None, standby_of: Cluster | None = None) -> Cluster:
            return clusters.enter_context(running_cluster(settings or {}, standby_of))

        yield make


@pytest.fixture
def make_db(make_cluster: Callable[..., Cluster]) -> Iterator[Callable[..., Database]]:
    """Each database has a cluster of its own."""
    with contextlib.ExitStack() as databases:

        def make(settings: Settings | None = None, standby_of: Cluster | None = None) -> Database:
            cluster = make_cluster(settings, standby_of)
            db = databases.enter_context(contextlib.closing(Database(cluster)))
            if not standby_of:
                db.sql("CREATE EXTENSION dynamo")
            return db

        yield make


@pytest.fixture(scope="module")
def make_module_cluster() -> Iterator[Callable[[Settings], Cluster]]:
    with contextlib.ExitStack() as clusters:
        yield lambda settings: clusters.enter_context(running_cluster(settings))


@pytest.fixture(scope="session")
def endpoint(pytestconfig: pytest.Config) -> Iterator[Endpoint]:
    with endpoint_for(pytestconfig, {}) as endpoint:
        yield endpoint


@pytest.fixture
def make_endpoint(pytestconfig: pytest.Config) -> Iterator[Callable[..., Endpoint]]:
    with contextlib.ExitStack() as endpoints:

        def make(settings: Settings | None = None) -> Endpoint:
            return endpoints.enter_context(endpoint_for(pytestconfig, settings or {}))

        yield make


@pytest.fixture
def table_name() -> str:
    """A name that no other test uses, for tests that share the endpoint."""
    return f"Table{next(table_numbers)}"


@pytest.fixture(scope="session")
def shared() -> Path:
    path = CHECKOUT.parent / "shared"
    if not path.is_dir():
        pytest.skip("../shared is missing")
    return path


@pytest.fixture(scope="session")
def s3() -> Iterator[S3]:
    if not WEED.exists():
        pytest.skip("SeaweedFS is missing: tools/setup installs it with micromamba")
    with running_s3() as server:
        yield server


@pytest.fixture
def server_folder() -> Iterator[Path]:
    """A folder that the server's account may read and write."""
    with tempfile.TemporaryDirectory(prefix="files-", dir=LOCAL) as holder:
        Path(holder).chmod(0o755)
        make_private_folder(folder := Path(holder, "files"))
        yield folder
