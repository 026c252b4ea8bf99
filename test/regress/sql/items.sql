\i test/regress/include/prelude.sql
CALL create_table('Items', 'id');
CALL create_table('Pairs', 'p', 's');
CALL create_table('Mixed', 'n', 'b', 'N', 'B');

-- Put replaces the whole item; a missing item is no error.
SELECT api('PutItem', 'Items', '{"Item": {"id": {"S": "a"}, "x": {"N": "1"}}}');
SELECT api('PutItem', 'Items', '{"Item": {"id": {"S": "a"}, "y": {"N": "2"}}}');
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "a"}}}');
SELECT api('DeleteItem', 'Items', '{"Key": {"id": {"S": "a"}}}');
SELECT api('DeleteItem', 'Items', '{"Key": {"id": {"S": "a"}}}');
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "a"}}}');
SELECT api('GetItem', 'Absent', '{"Key": {"id": {"S": "a"}}}');

-- ReturnValues
SELECT dynamo_put_item('Items', '{"id": "a", "v": 1}', return_values => 'ALL_OLD', plain => true);
SELECT dynamo_put_item('Items', '{"id": "a", "v": 2}', return_values => 'ALL_OLD', plain => true);
SELECT dynamo_put_item('Items', '{"id": "a", "v": 3}', return_values => 'NONE', plain => true);
SELECT dynamo_put_item('Items', '{"id": "a", "v": 4}', return_values => 'ALL_NEW', plain => true);
SELECT dynamo_put_item('Items', '{"id": "a", "v": 5}', return_values => 'all_old', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "a"}', return_values => 'UPDATED_OLD', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "a"}', return_values => 'ALL_OLD', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "a"}', return_values => 'ALL_OLD', plain => true);

-- A number key is its value, however it is written.
SELECT dynamo_put_item('Mixed', '{"n": {"N": "1000"}, "b": {"B": "AA=="}}');
SELECT dynamo_put_item('Mixed', '{"n": {"N": "1e3"}, "b": {"B": "AA=="}, "second": {"BOOL": true}}');
SELECT dynamo_get_item('Mixed', '{"n": {"N": "1000.0"}, "b": {"B": "AA=="}}');
SELECT pk, sk FROM dynamo."Mixed";

-- U+0000 does not end a key.
CALL put_plain('Pairs', '[{"p": "a", "s": "b", "v": 1}, {"p": "a\u0001\u0001", "s": "b", "v": 2}, {"p": "a", "s": "b\u0001\u0001c", "v": 3}]');
SELECT dynamo_get_item('Pairs', '{"p": "a", "s": "b"}', plain => true);
SELECT dynamo_get_item('Pairs', '{"p": "a\u0001\u0001", "s": "b"}', plain => true);
SELECT dynamo_get_item('Pairs', '{"p": "a", "s": "b\u0001\u0001c"}', plain => true);

-- Bad keys
SELECT dynamo_put_item('Pairs', '{"p": "a"}', plain => true);
SELECT dynamo_put_item('Pairs', '{"p": "a", "s": 1}', plain => true);
SELECT dynamo_put_item('Pairs', '{"p": null, "s": "b"}', plain => true);
SELECT dynamo_put_item('Pairs', '{"p": "", "s": "b"}', plain => true);
SELECT dynamo_put_item('Mixed', '{"n": {"N": "1"}, "b": {"B": ""}}');
SELECT dynamo_get_item('Pairs', '{"p": "a"}', plain => true);
SELECT dynamo_get_item('Pairs', '{"p": "a", "s": 1}', plain => true);
SELECT dynamo_get_item('Pairs', '{"p": "a", "s": ""}', plain => true);
SELECT dynamo_delete_item('Pairs', '{"p": "a", "s": "b", "v": 1}', plain => true);
SELECT api('GetItem', 'Pairs');
SELECT dynamo_put_item('Items', NULL);
SELECT dynamo_put_item('Items', '{"id": "a", "": 1}', plain => true);

-- Keys may have 2,048 and 1,024 bytes that do not compress.
CREATE FUNCTION noise(bytes integer) RETURNS bytea
RETURN (SELECT substr(string_agg(sha256(int4send(i)), '' ORDER BY i), 1, bytes) FROM generate_series(0, bytes / 32) i);
CREATE FUNCTION binary_key(p bytea, s bytea) RETURNS jsonb
RETURN jsonb_build_object('p', jsonb_build_object('B', translate(encode(p, 'base64'), E'\n', '')),
                          's', jsonb_build_object('B', translate(encode(s, 'base64'), E'\n', '')));
CALL create_table('Blobs', 'p', 's', 'B', 'B');
SELECT binary_key(substr(noise(3072), 1025), noise(1024)) AS longest \gset
SELECT dynamo_put_item('Blobs', :'longest');
SELECT dynamo_get_item('Blobs', :'longest') = :'longest';
SELECT dynamo_get_item('Blobs', binary_key(substr(noise(3071), 1025) || 'x', noise(1024)));
SELECT dynamo_put_item('Blobs', binary_key(noise(2049), 'x'));
SELECT dynamo_put_item('Blobs', binary_key('x', noise(1025)));
SELECT dynamo_get_item('Blobs', binary_key(noise(2049), 'x'));
SELECT dynamo_get_item('Blobs', binary_key('x', noise(1025)));
-- A string is measured in UTF-8, where U+0000 has one byte.
SELECT dynamo_put_item('Pairs', jsonb_build_object('p', repeat('é', 1024), 's', repeat(E'\1\1', 1024)), plain => true);
SELECT dynamo_put_item('Pairs', jsonb_build_object('p', repeat('é', 1024) || 'x', 's', 'x'), plain => true);

-- An item may have 400 KB, names included.
SELECT dynamo_put_item('Items', item_of_size('big', 409600));
SELECT dynamo_put_item('Items', item_of_size('big', 409601));
SELECT dynamo_update_item('Items', '{"id": "big"}', 'SET a = :a', '{":a": ""}', plain => true);
SELECT dynamo_get_item('Items', '{"id": {"S": "big"}}') = item_of_size('big', 409600);
