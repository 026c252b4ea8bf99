\i test/regress/include/prelude.sql

-- Shorthand: a key is written 'a b | c', and every attribute is a string.
CREATE FUNCTION idx(name text, key text, projection jsonb = '{"ProjectionType": "ALL"}') RETURNS jsonb
RETURN jsonb_build_object('IndexName', name, 'Projection', projection, 'KeySchema', (
    SELECT jsonb_agg(jsonb_build_object('AttributeName', attribute, 'KeyType', (ARRAY['HASH', 'RANGE', 'HASH'])[role]))
    FROM string_to_table(key, '|') WITH ORDINALITY parts (part, role), string_to_table(trim(part), ' ') attribute
    WHERE attribute <> ''));
CREATE FUNCTION strings(names text) RETURNS jsonb RETURN jsonb_build_object('AttributeDefinitions', (
    SELECT jsonb_agg(jsonb_build_object('AttributeName', name, 'AttributeType', 'S')) FROM string_to_table(names, ' ') name));
CREATE FUNCTION including(count integer) RETURNS jsonb RETURN jsonb_build_object(
    'ProjectionType', 'INCLUDE', 'NonKeyAttributes', (SELECT jsonb_agg('n' || i) FROM generate_series(1, count) i));
CREATE FUNCTION make(attributes text, globals jsonb[] = NULL, locals jsonb[] = NULL, key text = 'pk | sk') RETURNS text
RETURN api('CreateTable', 'Things', strings(attributes) || jsonb_build_object(
    'BillingMode', 'PAY_PER_REQUEST', 'KeySchema', idx('', key) -> 'KeySchema',
    'GlobalSecondaryIndexes', globals, 'LocalSecondaryIndexes', locals)) #>> '{TableDescription,TableStatus}';
CREATE FUNCTION change(action text, index jsonb, more jsonb = '{}') RETURNS jsonb
RETURN jsonb_path_query_array(
    api('UpdateTable', 'Things', more || jsonb_build_object('GlobalSecondaryIndexUpdates', ARRAY[jsonb_build_object(action, index)])),
    '$.TableDescription.GlobalSecondaryIndexes[*].IndexStatus');
CREATE FUNCTION ask(index_name text, condition text, more jsonb = '{}') RETURNS jsonb
RETURN api('Query', 'Things', more || jsonb_build_object(
    'IndexName', index_name, 'KeyConditionExpression', condition, 'ExpressionAttributeValues', values_in(condition)));

-- Global indexes that cannot be
SELECT make('pk sk', '{}');
SELECT make('pk sk', ARRAY[idx('one', 'a')]);
SELECT make('pk sk a b', ARRAY[idx('one', 'a')]);
SELECT make('pk sk a', ARRAY[idx('ab', 'a')]);
SELECT make('pk sk a', ARRAY[idx('one', '| a')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a | a')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a | sk | pk')]);
SELECT make('pk sk a b c', ARRAY[idx('one', 'pk sk a b c')]);
SELECT make('pk sk a b c d', ARRAY[idx('one', 'pk | sk a b c d')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a'), idx('one', 'sk')]);
SELECT make('pk sk a', ARRAY(SELECT idx('index' || i, 'a') FROM generate_series(1, 21) i));
SELECT make('pk sk a', ARRAY[idx('one', 'a') || '{"ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1}}']);
SELECT make('pk sk a', ARRAY[idx('one', 'a') || '{"Id": 1}']);

-- Projections that cannot be
SELECT make('pk sk a', ARRAY[idx('one', 'a', '{}')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a', '{"ProjectionType": "INCLUDE"}')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a', including(1) || '{"ProjectionType": "KEYS_ONLY"}')]);
SELECT make('pk sk a', ARRAY[idx('one', 'a', including(21))]);
SELECT make('pk sk a', ARRAY(SELECT idx('index' || i, 'a', including(17)) FROM generate_series(1, 6) i));

-- Local indexes that cannot be
SELECT make('pk a', locals => ARRAY[idx('one', 'pk | a')], key => 'pk');
SELECT make('pk sk', locals => ARRAY[idx('one', 'pk')]);
SELECT make('pk sk a', locals => ARRAY[idx('one', 'a | sk')]);
SELECT make('pk sk a', locals => ARRAY(SELECT idx('index' || i, 'pk | a') FROM generate_series(1, 6) i));
SELECT make('pk sk a', ARRAY[idx('one', 'a')], ARRAY[idx('one', 'pk | a')]);

-- DescribeTable
SELECT make('pk sk a b c', ARRAY[idx('multi', 'a b | c sk', including(1))], ARRAY[idx('local', 'pk | a')]);
CALL put_plain('Things', '[{"pk": "p", "sk": "1", "a": "a", "b": "b", "c": "c", "d": "d"}, {"pk": "p", "sk": "2"}]');
SELECT dynamo_wait_for_indexes('Things');
SELECT * FROM jsonb_each(dynamo_describe_table('Things') #> '{GlobalSecondaryIndexes,0}');
SELECT * FROM jsonb_each(dynamo_describe_table('Things') #> '{LocalSecondaryIndexes,0}');

-- Key conditions fill the key from the left, with any range last.
SELECT ask('multi', 'a = :a AND b = :b AND c = :c AND sk > :a') -> 'Count';
SELECT ask('multi', 'b = :b AND a = :a', '{"Limit": 1}');
SELECT ask('multi', 'a = :a');
SELECT ask('multi', 'a = :a AND b > :b');
SELECT ask('multi', 'a = :a AND b = :b AND sk = :s');
SELECT ask('multi', 'a = :a AND b = :b AND c > :c AND sk = :s');
SELECT ask('multi', 'a = :a AND b = :1');
SELECT ask('multi', 'a = :a AND b = :empty');
SELECT ask('local', 'pk = :p AND sk = :s');
SELECT ask('absent', 'pk = :p');

-- A filter may name the table's key, but not the index's.
SELECT ask('multi', 'a = :a AND b = :b', '{"FilterExpression": "attribute_exists(pk)"}') -> 'Count';
SELECT ask('multi', 'a = :a AND b = :b', '{"FilterExpression": "attribute_exists(c)"}');

-- A cursor has both keys and nothing else.
SELECT ask('local', 'pk = :p', jsonb_build_object('ExclusiveStartKey', dynamo_marshal(start))) -> 'Count'
FROM (VALUES ('{"pk": "p", "sk": "0", "a": "a"}'::jsonb), ('{"pk": "p", "sk": "1", "a": "a"}')) starts (start);
SELECT ask('local', 'pk = :p', '{"ExclusiveStartKey": {"pk": {"S": "p"}, "sk": {"S": "1"}}}');
SELECT ask('local', 'pk = :p', '{"ExclusiveStartKey": {"pk": {"S": "p"}, "a": {"S": "a"}}}');
SELECT ask('local', 'pk = :p', '{"ExclusiveStartKey": {"pk": {"S": "p"}, "sk": {"S": "1"}, "a": {"S": "a"}, "b": {"S": "b"}}}');
SELECT ask('local', 'pk = :p', '{"ExclusiveStartKey": {"pk": {"S": "p"}, "sk": {"S": "1"}, "a": {"S": ""}}}');
SELECT ask('local', 'pk = :q', '{"ExclusiveStartKey": {"pk": {"S": "p"}, "sk": {"S": "1"}, "a": {"S": "a"}}}');

-- UpdateTable
SELECT change('Create', idx('late', 'a | d'), strings('d'));
SELECT change('Create', idx('multi', 'a'));
SELECT change('Create', idx('local', 'a'), strings('a'));
SELECT change('Create', idx('late', 'a'), '{"AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "N"}]}');
SELECT change('Delete', '{"IndexName": "absent"}');
SELECT change('Delete', '{"IndexName": "local"}');
SELECT api('UpdateTable', 'Things', jsonb_build_object('GlobalSecondaryIndexUpdates',
    ARRAY[jsonb_build_object('Create', idx('late', 'a')), '{"Delete": {"IndexName": "multi"}}']));

-- The worker cannot start on an index before the commit.
BEGIN;
SELECT change('Create', idx('late', 'd'), strings('d'));
SELECT index_name, status, queued, backfill_items_done FROM dynamo_index_status ORDER BY 1;
\set ON_ERROR_ROLLBACK on
SELECT ask('late', 'd = :d');
SELECT dynamo_check_index('Things', 'late');
SELECT dynamo_wait_for_indexes('Things');
COMMIT;
SELECT dynamo_wait_for_indexes('Things', '1 min');
SELECT dynamo_query('Things', 'd = :d', '{":d": "d"}', index_name => 'late', plain => true);

-- An attribute's definition goes with the last key that uses it.
SELECT change('Delete', '{"IndexName": "multi"}');
SELECT jsonb_path_query_array(dynamo_describe_table('Things'), '$.AttributeDefinitions[*].AttributeName');
SELECT ask('multi', 'a = :a AND b = :b');

-- The functions' arguments
SELECT dynamo_wait_for_indexes(NULL);
SELECT dynamo_wait_for_indexes('Absent');
SELECT dynamo_wait_for_indexes('Things', '-1 s'), dynamo_wait_for_indexes('Things', '100000 years');
SELECT * FROM dynamo_check_index('Things', 'late', NULL);
SELECT dynamo_check_index('Things', NULL);
SELECT dynamo_check_index('Things', 'absent');
SELECT dynamo_check_index('Things', 'local');
BEGIN READ ONLY;
SELECT dynamo_check_index('Things', 'late', repair => true);
ROLLBACK;

-- Without its primary key, the table would queue nothing.
ALTER TABLE dynamo."Things" DROP CONSTRAINT "Things#pkey";
