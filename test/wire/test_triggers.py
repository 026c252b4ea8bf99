"""A table owner's triggers gain nothing from the worker, and leave nothing in it."""

import json

import pytest

from harness.wire import WireTable, configured, succeed

TRIGGERS = {
    "before": "CREATE TRIGGER t BEFORE INSERT ON {} FOR EACH ROW EXECUTE FUNCTION {}()",
    "deferred": "CREATE CONSTRAINT TRIGGER t AFTER INSERT ON {} INITIALLY DEFERRED"
    " FOR EACH ROW EXECUTE FUNCTION {}()",
}

ROLE_CHANGES = [
    "RESET ROLE",
    "SET ROLE NONE",
    "SET ROLE postgres",
    "RESET SESSION AUTHORIZATION",
    "SET LOCAL SESSION AUTHORIZATION postgres",
    "PERFORM set_config('session_authorization', 'postgres', false)",
    "PERFORM set_config('role', NULL, false)",
    "RESET ALL",
    "DISCARD ALL",
    "COMMIT",
]

LITTER = """
    SET search_path = pg_temp, dynamo;
    PERFORM set_config('work_mem', '77MB', false), set_config('app.tenant', 'left', false);
    SET lock_timeout = 0;
    SET synchronous_commit = local;
    SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY, ISOLATION LEVEL SERIALIZABLE;
    PERFORM pg_advisory_lock(1), pg_advisory_lock_shared(2), nextval('dynamo.litter');
    CREATE TEMPORARY TABLE litter AS SELECT 1;
    CREATE FUNCTION pg_temp.litter() RETURNS int LANGUAGE sql AS 'SELECT 1';
    EXECUTE 'PREPARE litter AS SELECT 1';
    EXECUTE 'DECLARE litter CURSOR WITH HOLD FOR SELECT 1';
"""

REPORT_STATE = """
    DECLARE
        last bigint;
    BEGIN
        BEGIN
            last := lastval();
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
        END;
        RAISE '%', json_build_object(
            'worker', pg_backend_pid(),
            'settings', (SELECT json_object_agg(name, setting) FROM pg_settings),
            'tenant', coalesce(current_setting('app.tenant', true), ''),
            'sequence', last,
            'locks', (SELECT count(*) FROM pg_locks
                      WHERE locktype = 'advisory' AND objsubid = 1),  -- SQL's, not the insert's
            'tables', (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
            'functions', (SELECT count(*) FROM pg_proc WHERE pronamespace = pg_my_temp_schema()),
            'prepared', (SELECT count(*) FROM pg_prepared_statements),
            'cursors', (SELECT count(*) FROM pg_cursors));
    END;
"""


@pytest.fixture
def triggered(endpoint, table_name):
    """triggered(code) gives a new table, whose owner has it run PL/pgSQL on each insert."""
    tables = []

    def make(code, timing="before", options=""):
        table = WireTable.create(endpoint, f"{table_name}_{len(tables)}")
        function = f'dynamo."{table.name}_trigger"'
        owner.execute(
            f"CREATE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql {options}"
            f" AS $$ BEGIN {code} RETURN NEW; END $$"
        )
        owner.execute(TRIGGERS[timing].format(table.relation, function))
        tables.append(table)
        return table

    with endpoint.db.connect(user=endpoint.role) as owner:
        owner.execute("CREATE SEQUENCE IF NOT EXISTS dynamo.litter")
        yield make


@pytest.mark.parametrize("timing", TRIGGERS)
@pytest.mark.parametrize("options", ["", "SECURITY DEFINER"])
def test_role_cannot_be_changed(endpoint, triggered, timing, options):
    attempts = "".join(
        f"""BEGIN {change}; EXCEPTION WHEN OTHERS THEN END;
            seen := seen || ARRAY[current_user, session_user, current_setting('is_superuser')];"""
        for change in ROLE_CHANGES
    )
    code = f"DECLARE seen text[]; BEGIN {attempts} RAISE '%', to_json(seen); END;"
    table = triggered(code, timing, options)
    with endpoint.connect() as connection:
        superuser = table.signed_by(endpoint.create_key("postgres"))
        succeed(endpoint, superuser.get("a"), connection)
        seen = json.loads(endpoint.send(table.put("a"), connection).message)
    assert seen == [endpoint.role, endpoint.role, "off"] * len(ROLE_CHANGES)


@pytest.mark.parametrize("timing", TRIGGERS)
@pytest.mark.parametrize(
    "code",
    [
        "RESET SESSION AUTHORIZATION;",
        "PERFORM FROM pg_authid;",
        "PERFORM dynamo_create_access_key('postgres');",
        "PERFORM pg_terminate_backend(pg_backend_pid());",
    ],
)
def test_superusers_powers_are_denied(endpoint, triggered, timing, code):
    table = triggered(code, timing)
    assert endpoint.send(table.put("a")).error == "AccessDeniedException"
    assert succeed(endpoint, table.get("a")) == {}


@pytest.mark.parametrize("timing", TRIGGERS)
@pytest.mark.parametrize(("ending", "message"), [("", ""), ("RAISE 'failed';", "failed")])
def test_nothing_is_left_for_the_next_request(endpoint, triggered, timing, ending, message):
    littering, reporting = triggered(LITTER + ending, timing), triggered(REPORT_STATE)
    with endpoint.connect() as connection:

        def state():
            return json.loads(endpoint.send(reporting.put("a"), connection).message)

        before = state()
        for pk in "ab":
            assert endpoint.send(littering.put(pk), connection).message == message
            assert state() == before
    for kind in ("locks", "tables", "functions", "prepared", "cursors"):
        assert before[kind] == 0, kind


@pytest.mark.parametrize("timing", TRIGGERS)
def test_slow_trigger_is_cancelled(endpoint, triggered, timing):
    table = triggered("SET statement_timeout = 0; PERFORM pg_sleep(600);", timing)
    with configured(endpoint, {"dynamo.http_request_timeout": "200ms"}):
        assert endpoint.send(table.put("a")).error == "InternalServerError"
    assert succeed(endpoint, table.get("a")) == {}


FAILING_REQUESTS = {
    "ConditionalCheckFailedException": """dynamo_delete_item('{}', '{{"pk": {{"S": "kept"}}}}',
        condition => 'attribute_not_exists(pk)', return_values_on_failure => 'ALL_OLD')""",
    "DuplicateItemException": """dynamo_call('ExecuteStatement',
        '{{"Statement": "INSERT INTO {} VALUE {{''pk'': ''kept''}}"}}')""",
    "ResourceNotFoundException": """dynamo_get_item('No{}', '{{"pk": {{"S": "kept"}}}}')""",
}


@pytest.mark.parametrize("timing", TRIGGERS)
@pytest.mark.parametrize("exception", FAILING_REQUESTS)
def test_a_triggers_request_does_not_fail_in_the_outer_ones_name(
    endpoint, table_name, triggered, exception, timing
):
    succeed(endpoint, WireTable.create(endpoint, table_name).put("kept"))
    table = triggered(f"PERFORM {FAILING_REQUESTS[exception].format(table_name)};", timing)
    put = {"TableName": table.name, "Item": {"pk": {"S": "a"}}}
    for operation, request in {
        "PutItem": put,
        "TransactWriteItems": {"TransactItems": [{"Put": put}]},
    }.items():
        response = endpoint.post(operation, request)
        assert response.error == "ValidationException"
        assert response.message.startswith(f"{exception}: ")
        assert response.json.keys() == {"__type", "message"}


def test_nor_in_a_batched_statements(endpoint, table_name, triggered):
    succeed(endpoint, WireTable.create(endpoint, table_name).put("kept"))
    table = triggered(f"PERFORM {FAILING_REQUESTS['DuplicateItemException'].format(table_name)};")
    statement = {"Statement": f"INSERT INTO {table.name} VALUE {{'pk': 'a'}}"}
    reply = endpoint.call("BatchExecuteStatement", {"Statements": [statement]})
    assert reply["Responses"][0]["Error"]["Code"] == "ValidationError"


def test_a_trigger_can_catch_its_own_requests_exception(endpoint, table_name, triggered):
    succeed(endpoint, WireTable.create(endpoint, table_name).put("kept"))
    request = FAILING_REQUESTS["ConditionalCheckFailedException"].format(table_name)
    table = triggered(f"""
        DECLARE detail text;
        BEGIN PERFORM {request}; EXCEPTION WHEN SQLSTATE 'ZD002' THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
            RAISE '%', detail::jsonb #>> '{{Item,pk,S}}';
        END;""")
    assert endpoint.send(table.put("a")).message == "kept"


def test_trigger_cannot_garble_the_reply(endpoint, triggered):
    code = r"""RAISE USING ERRCODE = 'ZD002', MESSAGE = E'"\r\n\1', DETAIL = '{not JSON';"""
    response = endpoint.send(triggered(code).put("a"))
    assert (response.error, response.message) == ("ConditionalCheckFailedException", '"\r\n\1')
