\i test/regress/include/prelude.sql
CALL create_table('Words', 'id');
CALL create_table('Pairs', 'p', 's', 'N', 'B');

CREATE FUNCTION act(kind text, id text, condition text = NULL, update text = NULL, more jsonb = '{}') RETURNS jsonb
RETURN jsonb_build_object(kind, jsonb_strip_nulls(jsonb_build_object(
    'TableName', 'Words', CASE kind WHEN 'Put' THEN 'Item' ELSE 'Key' END, dynamo_marshal(jsonb_build_object('id', id)),
    'ConditionExpression', condition, 'UpdateExpression', update,
    'ExpressionAttributeValues', values_in(concat(condition, ' ', update)))) || more);

-- The reply, or the error with its DETAIL.
CREATE FUNCTION attempt(operation text, actions jsonb[], more jsonb = '{}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN dynamo_call(operation, jsonb_build_object('TransactItems', actions) || more);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(E'\n', SQLSTATE || ' ' || regexp_replace(SQLERRM, '\[\{.*\}\]', '[...]'), nullif(detail, ''));
END $$;
CREATE FUNCTION write(VARIADIC actions jsonb[]) RETURNS text RETURN attempt('TransactWriteItems', actions);
CREATE FUNCTION read(VARIADIC actions jsonb[]) RETURNS text RETURN attempt('TransactGetItems', actions);
CREATE VIEW words AS SELECT jsonb_agg(dynamo_unmarshal(item) ORDER BY pk) FROM dynamo."Words";

-- Every kind of action, across tables
CALL put_plain('Words', '[{"id": "a", "n": 1}, {"id": "b"}, {"id": "c"}]');
SELECT write(act('Put', 'd', 'attribute_not_exists(id)'), act('Update', 'a', 'n = :1', 'ADD n :1'), act('Delete', 'b'),
             act('ConditionCheck', 'c', 'attribute_exists(id)'), act('ConditionCheck', 'x', 'attribute_not_exists(id)'),
             act('Delete', 'y'), act('Update', 'e', NULL, 'SET n = :5'), act('Update', 'z', NULL, 'REMOVE n'),
             '{"Put": {"TableName": "Pairs", "Item": {"p": {"N": "1e3"}, "s": {"B": "AA=="}}}}');
TABLE words;
SELECT read(act('Get', 'e'), act('Get', 'b'), act('Get', 'a', more => '{"ProjectionExpression": "n"}'),
            act('Get', 'c', more => '{"ProjectionExpression": "n"}'),
            '{"Get": {"TableName": "Pairs", "Key": {"p": {"N": "1000"}, "s": {"B": "AA=="}}}}');

-- One reason for each action, in the request's order
SELECT write(act('Put', 'new'), act('Delete', 'e', 'n = :0', more => '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}'),
             act('Update', 'a', NULL, 'SET n = n + missing_one'), act('Put', 'c', 'attribute_not_exists(id)'),
             act('ConditionCheck', 'x', 'attribute_exists(id)', more => '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}'));
SELECT write(act('Put', 'new'), act('Put', '', more => '{"Item": {"id": {"N": "1"}}}'), act('Delete', '', more => '{"Key": {}}'),
             act('Delete', 'a', 'n = :0'));
SELECT read(act('Get', 'a'), act('Get', '', more => '{"Key": {"id": {"N": "1"}}}'));

-- Mistakes that refuse the whole request
SELECT write(act('Put', 'new'), act('Update', 'a', NULL, 'SET n ='));
SELECT write(act('Update', 'a', NULL, 'SET id = :b'));
SELECT write(act('Put', ''));
SELECT write(act('Put', 'a'), act('ConditionCheck', 'a', 'n = :2'));
SELECT write('{"Delete": {"TableName": "Pairs", "Key": {"p": {"N": "1e3"}, "s": {"B": "AA=="}}}}',
             '{"Delete": {"TableName": "Pairs", "Key": {"p": {"N": "1000.0"}, "s": {"B": "AA=="}}}}');
SELECT read(act('Get', 'a'), act('Get', 'a'));
SELECT write('{}'), write(act('Put', 'a') || act('Delete', 'b'));
SELECT write(act('Update', 'a'));
SELECT write(act('ConditionCheck', 'a'));
SELECT read('{}');
SELECT write(act('Put', 'a', more => '{"Expected": {}}'));
SELECT write(act('Put', 'new'), act('Put', 'a', more => '{"TableName": "Absent"}'));
TABLE words;

-- The named functions
SELECT dynamo_transact_write_items('[
    {"Put": {"TableName": "Words", "Item": {"id": "f", "tags": [1, "x"]}}},
    {"Update": {"TableName": "Words", "Key": {"id": "a"}, "UpdateExpression": "ADD #n :n",
                "ExpressionAttributeNames": {"#n": "n"}, "ExpressionAttributeValues": {":n": 0.5}}}]', plain => true);
SELECT dynamo_transact_get_items('[{"Get": {"TableName": "Words", "Key": {"id": "f"}}},
    {"Get": {"TableName": "Words", "Key": {"id": "b"}}}, {"Get": {"TableName": "Words", "Key": {"id": "a"}}}]', plain => true);
SELECT dynamo_transact_write_items(jsonb_build_array(act('Delete', 'f')), client_request_token => 'named');
SELECT * FROM dynamo_transact_get_items(jsonb_build_array(act('Get', 'f'), act('Get', 'a')));
SELECT dynamo_transact_write_items(NULL, plain => true);
SELECT dynamo_transact_write_items('[1, {"Put": 2}]', plain => true);
SELECT dynamo_transact_get_items('{"Get": 1}', plain => true);
SELECT dynamo_transact_get_items('[{"Get": {"TableName": "Words", "Key": "a"}}]', plain => true);

-- Tokens
CREATE FUNCTION once(token text, VARIADIC actions jsonb[]) RETURNS text
RETURN attempt('TransactWriteItems', actions, jsonb_build_object('ClientRequestToken', token, 'ReturnConsumedCapacity', 'TOTAL'));
SELECT once('t', act('Update', 'count', NULL, 'ADD n :1')) FROM generate_series(1, 2);
SELECT once('t', act('Update', 'count', NULL, 'ADD n :2'));
SELECT once('u', act('Update', 'count', 'n = :0', 'ADD n :10'));
SELECT once('u', act('Update', 'count', 'n = :1', 'ADD n :10')) FROM generate_series(1, 2);
UPDATE dynamo_internal.request_tokens SET expires_at = expires_at - interval '9 minutes';
SELECT once('t', act('Update', 'count', NULL, 'ADD n :1'));
UPDATE dynamo_internal.request_tokens SET expires_at = expires_at - interval '1 minute';
SELECT once('t', act('Update', 'count', NULL, 'ADD n :100')) FROM generate_series(1, 2);
SELECT read(act('Get', 'count'));
SELECT once(token, act('Delete', 'count')) FROM unnest(ARRAY['', repeat('x', 37), repeat('é', 36)]) token;

-- Writers clear away expired tokens, and only those
SELECT count(once('old' || n, act('Delete', 'x'))) FROM generate_series(1, 300) n;
UPDATE dynamo_internal.request_tokens SET expires_at = now();
SELECT count(once('new' || n, act('Delete', 'x'))) FROM generate_series(1, 300) n;
SELECT count(*), bool_and(expires_at > now()) FROM dynamo_internal.request_tokens;

-- Capacity is doubled
SELECT attempt('TransactWriteItems', ARRAY[act('Put', '', more => jsonb_build_object('Item', item_of_size('big', 4097))),
    act('ConditionCheck', 'x', 'attribute_not_exists(id)'),
    '{"Delete": {"TableName": "Pairs", "Key": {"p": {"N": "1"}, "s": {"B": "AA=="}}}}'], '{"ReturnConsumedCapacity": "INDEXES"}');
SELECT attempt('TransactGetItems', ARRAY[act('Get', 'big', more => '{"ProjectionExpression": "id"}'), act('Get', 'x')],
               '{"ReturnConsumedCapacity": "TOTAL"}');

-- Indexes: their keys, their capacity and item collections
SELECT dynamo_call('CreateTable', '{"TableName": "Indexed", "BillingMode": "PAY_PER_REQUEST",
    "KeySchema": [{"AttributeName": "p", "KeyType": "HASH"}, {"AttributeName": "s", "KeyType": "RANGE"}],
    "AttributeDefinitions": [{"AttributeName": "p", "AttributeType": "S"}, {"AttributeName": "s", "AttributeType": "S"},
                             {"AttributeName": "n", "AttributeType": "N"}],
    "LocalSecondaryIndexes": [{"IndexName": "by_n", "Projection": {"ProjectionType": "KEYS_ONLY"},
        "KeySchema": [{"AttributeName": "p", "KeyType": "HASH"}, {"AttributeName": "n", "KeyType": "RANGE"}]}]}') IS NOT NULL;
CREATE FUNCTION indexed(item jsonb) RETURNS jsonb
RETURN jsonb_build_object('Put', jsonb_build_object('TableName', 'Indexed', 'Item', dynamo_marshal(item)));
SELECT attempt('TransactWriteItems', ARRAY[indexed('{"p": "a", "s": "1", "n": 1}'), indexed('{"p": "a", "s": "2"}')],
               '{"ReturnConsumedCapacity": "INDEXES", "ReturnItemCollectionMetrics": "SIZE"}');
SET dynamo.item_collection_limit = '1kB';
SELECT write(indexed('{"p": "a", "s": "3", "n": "one"}'), indexed(jsonb_build_object('p', 'b', 's', repeat('x', 1024))),
             '{"Update": {"TableName": "Indexed", "Key": {"p": {"S": "a"}, "s": {"S": "1"}}, "UpdateExpression": "SET n = s"}}');
RESET dynamo.item_collection_limit;

-- 100 actions, and 4 MB of request or of items read
CREATE FUNCTION many(kind text, count integer, condition text = NULL, more jsonb = '{}') RETURNS jsonb[]
RETURN ARRAY(SELECT act(kind, 'k' || n, condition, NULL, more) FROM generate_series(1, count) n);
CREATE FUNCTION large_puts(last_size integer) RETURNS jsonb[]
RETURN ARRAY(SELECT act('Put', '', more => jsonb_build_object('Item', item_of_size('k' || n, CASE n WHEN 11 THEN last_size ELSE 409600 END)))
             FROM generate_series(1, 11) n);
SELECT write(VARIADIC many('Put', count)) FROM unnest(ARRAY[0, 100, 101]) count;
SELECT left(read(VARIADIC many('Get', count)), 200) FROM unnest(ARRAY[0, 100, 101]) count;
SELECT write(VARIADIC large_puts(size)) FROM unnest(ARRAY[98305, 98304]) size;
SELECT left(read(VARIADIC many('Get', count)), 80) FROM unnest(ARRAY[11, 12]) count;
SELECT write(VARIADIC ARRAY(SELECT act('Update', 'k' || n, NULL, 'SET v = :v', jsonb_build_object(
    'ExpressionAttributeValues', dynamo_marshal(jsonb_build_object(':v', repeat('x', 400000))))) FROM generate_series(21, 31) n));
SELECT write(act('Update', 'k1', NULL, 'SET v = :1'));
SELECT write(VARIADIC many('ConditionCheck', 12, 'attribute_exists(id)'));
SELECT reason ? 'Item', reason ->> 'Message', count(*)
FROM jsonb_array_elements(split_part(write(VARIADIC many('Delete', 12, 'n = :0', '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}')),
                                     E'\n', 2)::jsonb -> 'CancellationReasons') reason
GROUP BY 1, 2 ORDER BY 1;
TRUNCATE dynamo."Words";

-- Only an item that stays absent keeps a lock on its key
BEGIN;
SELECT write(VARIADIC many('Put', 50)), write(VARIADIC many('Delete', 20)), dynamo_put_item('Words', '{"id": {"S": "a"}}');
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
SELECT write(act('ConditionCheck', 'x', 'attribute_not_exists(id)')), read(act('Get', 'k50'), act('Get', 'k1'));
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
ROLLBACK;

-- An update builds on what an earlier action's trigger did
CREATE FUNCTION count_inserts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dynamo_update_item('Words', '{"id": "total"}', 'ADD n :n', '{":n": 1}', plain => true);
    RETURN NULL;
END $$;
CREATE TRIGGER count_inserts AFTER INSERT ON dynamo."Words" FOR EACH ROW WHEN (NEW.pk <> 'total') EXECUTE FUNCTION count_inserts();
SELECT write(act('Put', 'z'), act('Update', 'total', 'attribute_not_exists(id)', 'ADD n :10'));
TABLE words;

-- Snapshots must be fresh
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT write(act('Put', 'a')), read(act('Get', 'a'));
ROLLBACK;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT write(act('Put', 'a'));
ROLLBACK;
BEGIN READ ONLY;
SELECT read(act('Get', 'z'));
ROLLBACK;
