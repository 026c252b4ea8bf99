"""What doc/change-feed.md says, with its own statements, as pgoutput and a subscriber see it."""

import contextlib
import json
import random
import time

import pytest

from cluster import CHECKOUT, stream_settings
from harness import Database, wait_until
from harness.errors import refused
from harness.manual import EXAMPLE
from harness.partitions import partitions, wait_for_splits
from harness.pgoutput import UNCHANGED, Change, take_changes
from harness.streams import specification
from harness.tables import Table
from harness.values import N, S

PAGE = (CHECKOUT / "doc/change-feed.md").read_text()
PUBLISH, SUBSCRIBE, KEEP_OLD_ITEMS = (example[1] for example in EXAMPLE.finditer(PAGE))
MUSIC = 'dynamo."Music"'
ROWS = f"SELECT pk, sk, item FROM {MUSIC}"


@pytest.fixture(scope="module")
def source(make_module_cluster):
    cluster = make_module_cluster(stream_settings() | {"dynamo.ttl_interval": "100ms"})
    with contextlib.closing(Database(cluster)) as db:
        db.sql("CREATE EXTENSION dynamo")
        yield db


@pytest.fixture
def music(source):
    source.sql(PUBLISH)
    source.sql("SELECT pg_create_logical_replication_slot('raw', 'pgoutput')")
    yield Table(source.connection, "Music", ("artist", "song"))
    source.sql("SELECT pg_drop_replication_slot('raw')")
    source.sql(f"DROP PUBLICATION music; DROP TABLE {MUSIC}; DROP ROLE feed")


def song(name, **attributes):
    return {"artist": S(f"by {name}"), "song": S(f"{name}"), **attributes}


def row(item):
    """jsonb prints shorter names first."""
    names = sorted(item, key=lambda name: (len(name), name))
    text = json.dumps({name: item[name] for name in names})
    return {"pk": item["artist"]["S"], "sk": item["song"]["S"], "item": text}


def change(kind, key=None, new=None):
    return Change(kind, "dynamo.Music", key, None, new)


def fed(db):
    return take_changes(db, "raw", "music")


def expire(music):
    attribute = {"Enabled": True, "AttributeName": "until"}
    music.call("UpdateTimeToLive", TimeToLiveSpecification=attribute)
    item = song("expired", until=N(int(time.time()) - 1))
    music.put(item)
    wait_until(lambda: not music.get(song("expired")))
    return item


def test_old_items_come_with_a_stream_or_a_full_identity(source, music):
    old, new = song("a"), song("a", year=N(1965))

    def write():
        music.put(old)
        music.update(old, "SET #y = :y", names={"#y": "year"}, values={":y": N(1965)})
        music.delete(old)
        return fed(source)

    without_old_items = [
        change("I", new=row(old)),
        change("U", new=row(new)),
        change("D", row(new) | {"item": None}),
    ]
    assert write() == without_old_items
    music.call("UpdateTable", StreamSpecification=specification("KEYS_ONLY"))
    assert write() == [
        change("I", new=row(old)),
        change("U", row(old), row(new)),
        change("D", row(new)),
    ]

    source.sql(f"ALTER PUBLICATION music SET TABLE {MUSIC} (pk, sk)")
    with refused("cannot delete from table", "42P10"):
        source.sql(f"DELETE FROM {MUSIC}")
    source.sql(f"ALTER PUBLICATION music SET TABLE {MUSIC}")
    music.call("UpdateTable", StreamSpecification=specification(None))
    assert write() == without_old_items

    whole = [(None, None), (None, row(old)), (None, row(new))]
    source.sql(KEEP_OLD_ITEMS)
    assert [(each.key, each.old) for each in write()] == whole
    for view in "KEYS_ONLY", None:
        music.call("UpdateTable", StreamSpecification=specification(view))
    source.sql("SELECT dynamo_split_table('Music', 8)")
    wait_for_splits(source)
    assert [(each.key, each.old) for each in write()] == whole
    source.sql(f"ALTER TABLE {MUSIC} REPLICA IDENTITY DEFAULT")
    assert write() == without_old_items


def test_only_sql_leaves_a_large_item_out(source, music):
    large = song("a", lyrics=S(random.Random(0).randbytes(50_000).hex()))
    music.put(large)
    music.update(song("a"), "SET plays = :n", values={":n": N(1)})
    source.sql(f"ALTER TABLE {MUSIC} ADD note text")
    source.sql(f"UPDATE {MUSIC} SET note = 'x' WHERE sk = 'a'")
    assert [each.new["item"] for each in fed(source)] == [
        row(large)["item"],
        row(large | {"plays": N(1)})["item"],
        UNCHANGED,
    ]


def test_an_expiry_is_a_delete(source, music):
    item = row(expire(music))
    assert fed(source) == [change("I", new=item), change("D", item | {"item": None})]


def test_an_expiry_counts_as_coming_from_another_origin(source, music):
    if source.connection.info.server_version < 160000:
        pytest.skip("pgoutput has had the option since PostgreSQL 16")
    expire(music)
    music.delete(song("Sinnerman") | {"artist": S("Nina")})
    changes = take_changes(source, "raw", "music", "origin", "none")
    assert [each.key["sk"] for each in changes if each.kind == "D"] == ["Sinnerman"]


def test_a_subscriber_without_the_extension_follows_through_splits(source, music, make_cluster):
    music.load(map(song, range(200)))
    fed(source)
    plain = make_cluster({"shared_preload_libraries": ""})
    with contextlib.closing(Database(plain)) as other:
        source.sql("SELECT dynamo_split_table('Music', 8)")
        subscribe = SUBSCRIBE.replace("host=source dbname=shop", source.cluster.conninfo())
        other.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=subscribe)
        wait_until(lambda: other.sql("SELECT FROM pg_subscription_rel WHERE srsubstate = 'r'"))

        source.sql("SELECT dynamo_split_table('Music', 16)")
        written = []

        def write_until_split():
            number = len(written)
            music.put(song(number % 200, plays=N(number)))
            music.put(song(f"new {number}"))
            music.delete(song(f"new {number}"))
            written.append(number)
            return not source.sql("SELECT FROM dynamo_splits")

        wait_until(write_until_split)
        wait_for_splits(source)
        assert len(partitions(source, MUSIC)) == 16
        assert "".join(each.kind for each in fed(source)) == "UID" * len(written)

        expire(music)
        music.put(song("last"))
        wait_until(lambda: sorted(other.sql(ROWS)) == sorted(source.sql(ROWS)))
        other.sql("DROP SUBSCRIPTION music")
