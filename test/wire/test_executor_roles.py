"""A process that has run one role's code serves no other role."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.executors import executors, sleeping
from harness.standbys import pids
from harness.values import S
from harness.wire import WireTable, begin, configured, finish, succeed

RECORDING = """
    CREATE TABLE calls (pid integer, role name);
    GRANT INSERT ON calls TO PUBLIC;
    CREATE FUNCTION record() RETURNS boolean LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO public.calls VALUES (pg_backend_pid(), session_user);
        RETURN true;
    END $$;
    CREATE FUNCTION record_row() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM public.record(); RETURN NEW; END $$;
    CREATE FUNCTION record_in_sql() RETURNS boolean LANGUAGE sql AS 'SELECT public.record()';
"""

WAYS_TO_ATTACH_CODE = {
    "trigger": "CREATE TRIGGER t AFTER INSERT ON {0} FOR EACH ROW EXECUTE FUNCTION record_row()",
    "deferred trigger": """CREATE CONSTRAINT TRIGGER t AFTER INSERT ON {0} INITIALLY DEFERRED
                           FOR EACH ROW EXECUTE FUNCTION record_row()""",
    "check": "ALTER TABLE {0} ADD CHECK (record())",
    "check through SQL": "ALTER TABLE {0} ADD CHECK (record_in_sql())",
    "policy": "ALTER TABLE {0} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON {0} USING (record())",
}


def create_shared_table(endpoint, name, code):
    table = WireTable.create(endpoint, name)
    endpoint.db.sql(f"GRANT ALL ON {table.relation} TO PUBLIC; {code.format(table.relation)}")
    return table


def test_no_process_runs_two_roles_code(make_endpoint):
    """There are more roles than executors."""
    endpoint = make_endpoint({"dynamo.http_executors": 3, "dynamo.http_queue_timeout": "100s"})
    endpoint.db.sql(RECORDING)
    keys = [endpoint.create_role(f"tenant{number}") for number in range(5)]
    for number, (way, code) in enumerate(WAYS_TO_ATTACH_CODE.items()):
        table = create_shared_table(endpoint, f"Shared{number}", code)
        puts = [table.signed_by(keys[each % 5]).put(str(each)) for each in range(15)]
        before = endpoint.db.value("SELECT count(*) FROM calls")
        with ThreadPoolExecutor(4) as pool:
            assert {reply.status for reply in pool.map(endpoint.send, puts)} == {200}, way
        assert endpoint.db.value("SELECT count(*) FROM calls") >= before + len(puts), way

    shared = "SELECT pid FROM calls GROUP BY pid HAVING count(DISTINCT role) > 1"
    assert endpoint.db.sql(shared) == []
    workers = "SELECT count(*) FROM calls WHERE pid = ANY (%s)"
    assert endpoint.db.value(workers, list(pids(endpoint.db, "dynamo http"))) == 0


def test_a_dblink_connection_is_not_lent_to_another_role(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_workers": 1, "dynamo.http_executors": 1})
    if not endpoint.db.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'dblink'"):
        pytest.skip("the server has no dblink")
    endpoint.db.sql("""
        CREATE EXTENSION dblink;
        CREATE FUNCTION link() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
        BEGIN
            IF public.dblink_get_connections() IS NOT NULL THEN
                RAISE EXCEPTION 'already connected';
            END IF;
            PERFORM public.dblink_connect('mine', format('host=%s port=%s user=%s dbname=postgres',
                current_setting('unix_socket_directories'), current_setting('port'), current_user));
            RETURN NEW;
        END $$""")
    code = "CREATE TRIGGER t BEFORE INSERT ON {0} FOR EACH ROW EXECUTE FUNCTION link()"
    table = create_shared_table(endpoint, "Linked", code)
    succeed(endpoint, table.put("first"))
    assert "already connected" in endpoint.send(table.put("second")).message
    succeed(endpoint, table.signed_by(endpoint.create_role("other")).put("third"))


def test_roles_share_an_executor_that_has_run_no_code(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_executors": 1})
    endpoint.db.sql("CREATE FUNCTION me() RETURNS text LANGUAGE sql AS 'SELECT current_user::text'")
    code = "ALTER TABLE {0} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON {0} USING (pk = me())"
    table = create_shared_table(endpoint, "Tenants", code)
    first = executors(endpoint)
    for role in ("one", "two"):
        own = table.signed_by(endpoint.create_role(role))
        succeed(endpoint, own.put(role))
        assert succeed(endpoint, own.request("Scan"))["Items"] == [{"pk": S(role)}]
    assert executors(endpoint) == first


def test_without_executors_only_users_code_is_refused(make_endpoint):
    """The places all go to processes that start with the server."""
    endpoint = make_endpoint({"max_worker_processes": 5, "dynamo.http_workers": 2})
    endpoint.db.sql(RECORDING)
    plain = WireTable.create(endpoint, "Plain")
    succeed(endpoint, plain.put("a"))
    assert succeed(endpoint, plain.request("Scan"))["Count"] == 1

    with endpoint.db.connect(autocommit=False) as holder:
        holder.execute(f"LOCK {plain.relation}")
        with configured(endpoint, {"dynamo.http_lock_timeout": "100s"}):
            waiting = begin(endpoint, plain.put("b"))
            succeed(endpoint, endpoint.signed("ListTables", {}))
            holder.commit()
            assert finish(waiting).status == 200

    table = create_shared_table(endpoint, "Watched", WAYS_TO_ATTACH_CODE["trigger"])
    with configured(endpoint, {"dynamo.http_queue_timeout": "100ms"}):
        assert endpoint.send(table.put("a")).error == "ThrottlingException"
    assert endpoint.db.sql("SELECT * FROM calls") == []
    assert succeed(endpoint, table.request("Scan"))["Count"] == 0
    assert not executors(endpoint)


def test_a_trigger_that_ignores_its_timeout_is_ended(make_endpoint):
    endpoint = make_endpoint()
    endpoint.db.sql("""
        CREATE FUNCTION stubborn() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            LOOP
                BEGIN
                    PERFORM pg_sleep(600);
                EXCEPTION WHEN query_canceled THEN
                END;
            END LOOP;
        END $$""")
    code = "CREATE TRIGGER t BEFORE INSERT ON {0} FOR EACH ROW EXECUTE FUNCTION stubborn()"
    table = create_shared_table(endpoint, "Stuck", code)
    with configured(endpoint, {"dynamo.http_request_timeout": "500ms"}):
        waiting = begin(endpoint, table.put("a"))
        [executor] = wait_until(lambda: sleeping(endpoint))
        assert finish(waiting).error == "InternalServerError"
    wait_until(lambda: executor not in executors(endpoint))
