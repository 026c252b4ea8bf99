\i test/regress/include/prelude.sql
CALL create_table('Numbers', 'p', 's', 'S', 'N');
CALL create_table('Strings', 'p', 's', 'N', 'S');
CALL create_table('Binaries', 'p', 's', 'S', 'B');
CALL put_plain('Numbers', '[{"p": "a", "s": 10, "v": 1}, {"p": "a", "s": 9}, {"p": "a", "s": -20}, {"p": "a", "s": 2, "v": 1},
    {"p": "a", "s": 0.5}, {"p": "b", "s": 3}, {"p": "c", "s": 1.0000000000000000000000000000000000001}, {"p": "c", "s": 1}]');
SELECT count(*) FROM unnest(ARRAY['b', 'a', 'B', 'é', '😀', 'ｚ', 'ab', 'a b', 'a%', 'a😀', E'a\1\1', E'a\1\2']) s,
    dynamo_put_item('Strings', jsonb_build_object('p', 1, 's', s), plain => true);
SELECT count(*) FROM unnest('{/w==,gA==,fw==,AA==,AAA=,//8=,f/8=}'::text[]) b,
    dynamo_put_item('Binaries', jsonb_build_object('p', '{"S": "a"}'::jsonb, 's', jsonb_build_object('B', b)));
INSERT INTO operands VALUES (':x7f', '{"B": "fw=="}'), (':xff', '{"B": "/w=="}'), (':a_nul', '{"S": "a\u0001\u0001"}'),
    (':a_percent', '{"S": "a%"}'), (':too_long', jsonb_build_object('S', repeat('x', 2049)));

CREATE FUNCTION query(table_name text, keys text, members jsonb DEFAULT '{}') RETURNS jsonb
RETURN api('Query', table_name, members || jsonb_strip_nulls(jsonb_build_object(
    'KeyConditionExpression', keys, 'ExpressionAttributeNames', names_in(keys),
    'ExpressionAttributeValues', values_in(concat_ws(' ', keys, members ->> 'FilterExpression')))));
CREATE FUNCTION sort_keys(table_name text, keys text, members jsonb DEFAULT '{}') RETURNS jsonb
RETURN brief(query(table_name, keys, members), 's') -> 'Items';
CREATE FUNCTION page(members jsonb) RETURNS jsonb RETURN brief(query('Numbers', 'p = :a', members), 's');

-- Numbers order by exact value, strings by code, and binaries by unsigned bytes.
SELECT sort_keys('Numbers', 'p = :a');
SELECT sort_keys('Numbers', 'p = :a', '{"ScanIndexForward": false}');
SELECT sort_keys('Numbers', 'p = :c');
SELECT sort_keys('Strings', 'p = :1');
SELECT sort_keys('Binaries', 'p = :a');
SELECT query('Numbers', 'p = :none');

-- Sort key conditions
SELECT keys, sort_keys('Numbers', keys) FROM unnest(ARRAY[
    'p = :a AND s = :2', 'p = :a AND s < :2', 'p = :a AND s <= :2', 'p = :a AND s > :2', 'p = :a AND s >= :2',
    'p = :a AND s BETWEEN :2 AND :9', '(#s > :9) and (#p = :a)', ':a = p AND :2 < s']) keys;
SELECT sort_keys('Strings', 'p = :1 AND begins_with(s, :a)');
SELECT sort_keys('Strings', 'p = :1 AND begins_with(s, :a_nul)');
SELECT sort_keys('Strings', 'p = :1 AND begins_with(s, :a_percent)');
SELECT sort_keys('Strings', 'p = :1 AND s < :a');
SELECT sort_keys('Binaries', 'p = :a AND begins_with(s, :x7f)');
SELECT sort_keys('Binaries', 'p = :a AND begins_with(s, :xff)', '{"ScanIndexForward": false}');

-- Bad key conditions
SELECT api('Query', 'Numbers');
SELECT query('Numbers', 's = :1');
SELECT query('Numbers', 'p > :a');
SELECT query('Numbers', 'p = :a AND v = :1');
SELECT query('Numbers', 'p = :a AND s > :1 AND s < :5');
SELECT query('Numbers', 'p = :a AND p = :b');
SELECT query('Numbers', 'p = :a OR s = :1');
SELECT query('Numbers', 'NOT p = :a');
SELECT query('Numbers', 'p IN (:a)');
SELECT query('Numbers', 'p = :a AND s <> :1');
SELECT query('Numbers', 'p = :a AND attribute_exists(s)');
SELECT query('Numbers', 'p = :a AND s.x = :1');
SELECT query('Numbers', 'p = :1');
SELECT query('Numbers', 'p = :a AND s > :a');
SELECT query('Numbers', 'p = :a AND begins_with(s, :1)');
SELECT query('Numbers', 'p = :a AND s BETWEEN :9 AND :2');
SELECT query('Numbers', 'p = :empty');
SELECT query('Numbers', 'p = :too_long');

-- Limit counts items before the filter, so an empty page may have a cursor.
SELECT page('{"Limit": 2}');
SELECT page('{"Limit": 5}');
SELECT page('{"Limit": 6}');
SELECT page('{"FilterExpression": "v = :1"}');
SELECT page('{"FilterExpression": "v = :1", "Limit": 2}');
SELECT page('{"Limit": 0}');

-- A cursor need not exist, but must be a key within the query.
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"N": "2"}}}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"N": "3"}}, "ScanIndexForward": false, "Limit": 2}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"N": "10"}}}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}}}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"S": "2"}}}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"N": "2"}, "v": {"N": "1"}}}');
SELECT page('{"ExclusiveStartKey": {"p": {"S": "b"}, "s": {"N": "2"}}}');
SELECT query('Numbers', 'p = :a AND s > :5', '{"ExclusiveStartKey": {"p": {"S": "a"}, "s": {"N": "2"}}}');

-- A filter may not mention a key.
SELECT page('{"FilterExpression": "s > :1"}');
SELECT page('{"FilterExpression": "v = :1 OR v = p"}');
SELECT page('{"FilterExpression": "size(p) > :1"}');

-- Select
SELECT query('Numbers', 'p = :a', '{"Select": "COUNT", "FilterExpression": "v = :1"}');
SELECT query('Numbers', 'p = :b', '{"Select": "ALL_ATTRIBUTES"}');
SELECT query('Numbers', 'p = :b', '{"Select": "SPECIFIC_ATTRIBUTES", "ProjectionExpression": "s"}');
SELECT page('{"Select": "SPECIFIC_ATTRIBUTES"}');
SELECT page('{"Select": "COUNT", "ProjectionExpression": "s"}');
SELECT page('{"Select": "ALL_PROJECTED_ATTRIBUTES"}');

-- A page ends with the item that takes it past 1 MB; dynamo_query reads on.
SELECT count(*) FROM generate_series(1, 9) s,
    dynamo_put_item('Numbers', jsonb_build_object('p', 'big', 's', s, 'filler', repeat('x', 300000)), plain => true);
SELECT query('Numbers', 'p = :big', '{"FilterExpression": "attribute_not_exists(filler)"}');
SELECT jsonb_agg(item -> 's') FROM dynamo_query('Numbers', 'p = :p', '{":p": "big"}', plain => true) item;
SELECT jsonb_agg(item -> 's')
FROM dynamo_query('Numbers', 'p = :p', '{":p": "big"}', scan_index_forward => false, max_items => 6, plain => true) item;
-- max_items counts after the filter.
SELECT dynamo_query('Numbers', 'p = :p', '{":p": "a"}', 'attribute_exists(v)', max_items => 1, plain => true);

-- A table without a sort key
CALL create_table('Single', 's');
CALL put_plain('Single', '[{"s": "a"}, {"s": "b"}]');
SELECT query('Single', 's = :a', '{"Limit": 1}');
SELECT query('Single', 's = :a', '{"ExclusiveStartKey": {"s": {"S": "a"}}}');
