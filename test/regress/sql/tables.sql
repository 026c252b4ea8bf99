\i test/regress/include/prelude.sql

-- CreateTable and DescribeTable
CREATE FUNCTION stable(description jsonb) RETURNS jsonb
RETURN description #- '{CreationDateTime}' #- '{TableId}' #- '{BillingModeSummary,LastUpdateToPayPerRequestDateTime}';
SELECT * FROM jsonb_each(stable(dynamo_create_table('Music', 'artist', 'year', sort_key_type => 'N')));
SELECT * FROM jsonb_each(stable(dynamo_call('CreateTable', '{
    "TableName": "Blobs",
    "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "B"}],
    "ProvisionedThroughput": {"ReadCapacityUnits": 5, "WriteCapacityUnits": 7}}') -> 'TableDescription'));
SELECT to_timestamp((d ->> 'CreationDateTime')::float8) BETWEEN now() - interval '5 min' AND now() + interval '1 s',
       (d ->> 'TableId')::uuid <> (dynamo_describe_table('Blobs') ->> 'TableId')::uuid
FROM dynamo_describe_table('Music') d;
SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'dynamo."Music"'::regclass AND attnum > 0 ORDER BY attnum;
-- Each item has 6 + 4 + 4 + 2 bytes.
CALL put_plain('Music', '[{"artist": "Nina", "year": 64}, {"artist": "Nina", "year": 65}]');
SELECT d -> 'ItemCount', d -> 'TableSizeBytes' FROM dynamo_describe_table('Music') d;

-- An ARN works as a name.
SELECT api('DescribeTable', 'arn:aws:dynamodb:eu-west-1:123456789012:table/Music') #> '{Table,TableName}';

-- Names
SELECT dynamo_create_table('Music', 'id');
SELECT dynamo_describe_table('music');
SELECT dynamo_create_table('ab', 'id');
SELECT dynamo_create_table('a"b; c', 'id');
SELECT dynamo_create_table(repeat('x', 256), 'id');
SELECT dynamo_create_table(NULL, 'id');
CALL create_table('music', 'id');
CALL create_table('A_b-c.9', 'id');

-- Long names that differ only at the end are different tables.
SELECT repeat('x', 254) || 'a' AS long_a, repeat('x', 254) || 'b' AS long_b \gset
CALL create_table(:'long_a', 'id');
CALL create_table(:'long_b', 'id');
CALL put_plain(:'long_a', '[{"id": "only in a"}]');
SELECT dynamo_scan(:'long_a');
SELECT count(*) FROM dynamo_scan(:'long_b');
SELECT dynamo_delete_table(:'long_a') ->> 'TableName' = :'long_a';
SELECT dynamo_delete_table(:'long_b') ->> 'TableName' = :'long_b';

-- Bad definitions
SELECT dynamo_create_table('Bad', 'a', sort_key_type => 'N');
CREATE FUNCTION create_with(members jsonb) RETURNS jsonb
RETURN api('CreateTable', 'Bad', jsonb_strip_nulls('{
    "KeySchema": [{"AttributeName": "a", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "S"}],
    "BillingMode": "PAY_PER_REQUEST"}' || members));
SELECT create_with('{"KeySchema": null}');
SELECT create_with('{"KeySchema": []}');
SELECT create_with('{"KeySchema": [{"AttributeName": "a", "KeyType": "RANGE"}]}');
SELECT create_with('{"KeySchema": [{"AttributeName": "b", "KeyType": "HASH"}]}');
SELECT create_with('{"KeySchema": [{"AttributeName": "a", "KeyType": "HASH"}, {"AttributeName": "b", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "S"}, {"AttributeName": "b", "AttributeType": "S"}]}');
SELECT create_with('{"KeySchema": [{"AttributeName": "a", "KeyType": "HASH"}, {"AttributeName": "a", "KeyType": "RANGE"}],
    "AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "S"}, {"AttributeName": "b", "AttributeType": "S"}]}');
SELECT create_with('{"AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "BOOL"}]}');
SELECT create_with('{"AttributeDefinitions": [{"AttributeName": "a", "AttributeType": "S"}, {"AttributeName": "b", "AttributeType": "S"}]}');
SELECT create_with('{"BillingMode": null}');
SELECT create_with('{"BillingMode": "FREE"}');
SELECT create_with('{"ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1}}');
SELECT create_with('{"BillingMode": "PROVISIONED", "ProvisionedThroughput": {"ReadCapacityUnits": 0, "WriteCapacityUnits": 1}}');
SELECT create_with('{"DeletionProtectionEnabled": "perhaps"}');
SELECT create_with('{"Colour": "red"}');
SELECT dynamo_call('MakeTable');

-- ListTables orders by bytes.
SELECT dynamo_list_tables();
SELECT dynamo_call('ListTables', '{"Limit": 2}');
SELECT dynamo_call('ListTables', '{"Limit": 2, "ExclusiveStartTableName": "Blobs"}');
SELECT dynamo_call('ListTables', '{"ExclusiveStartTableName": "NoSuchTable"}');
SELECT dynamo_call('ListTables', '{"Limit": 0}');
SELECT dynamo_call('ListTables', '{"Limit": 101}');

-- Partition counts
CREATE FUNCTION partitions(table_name text) RETURNS bigint
RETURN (SELECT count(*) FROM pg_inherits WHERE inhparent = format('dynamo.%I', table_name)::regclass);
CREATE FUNCTION partitions_for(rcu bigint, wcu bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    PERFORM dynamo_create_table('Sized', 'id', options => jsonb_build_object(
        'ProvisionedThroughput', jsonb_build_object('ReadCapacityUnits', rcu, 'WriteCapacityUnits', wcu)));
    count := partitions('Sized');
    PERFORM dynamo_delete_table('Sized');
    RETURN count;
END $$;
SELECT partitions('Music');
SELECT rcu, wcu, partitions_for(rcu, wcu)
FROM (VALUES (1, 1), (3000, 1000), (3001, 1), (1, 1001), (9000, 1), (6000, 5000), (1, 100000)) v (rcu, wcu);
SET dynamo.max_partitions = 6;
SELECT partitions_for(1, 40000);
RESET dynamo.max_partitions;

-- DeleteTable frees the name, for other keys too.
SELECT d -> 'TableName', d -> 'TableStatus' FROM dynamo_delete_table('Music') d;
SELECT dynamo_delete_table('Music');
SELECT dynamo_get_item('Music', '{"artist": "Nina", "year": 64}', plain => true);
CALL create_table('Music', 'id', pk_type => 'N');
CALL put_plain('Music', '[{"id": 1}]');
SELECT dynamo_scan('Music');
DROP TABLE dynamo."Music", dynamo.music, dynamo."Blobs", dynamo."A_b-c.9";
SELECT dynamo_call('ListTables');
SELECT count(*) FROM pg_class WHERE relam = (SELECT oid FROM pg_am WHERE amname = 'dynamo');

-- Deletion protection
SELECT dynamo_create_table('Kept', 'id', options => '{"DeletionProtectionEnabled": true}') -> 'DeletionProtectionEnabled';
SELECT dynamo_delete_table('Kept');
DROP TABLE dynamo."Kept";
SELECT dynamo_describe_table('Kept') -> 'TableStatus';
