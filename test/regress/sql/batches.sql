\i test/regress/include/prelude.sql
CALL create_table('Words', 'id');
CALL create_table('Numbers', 'id', pk_type => 'N');
CREATE FUNCTION batch_write(tables jsonb) RETURNS jsonb RETURN dynamo_call('BatchWriteItem', jsonb_build_object('RequestItems', tables));
CREATE FUNCTION batch_get(tables jsonb) RETURNS jsonb RETURN dynamo_call('BatchGetItem', jsonb_build_object('RequestItems', tables));
CREATE FUNCTION keys(type text, count integer) RETURNS jsonb
RETURN (SELECT jsonb_build_object('Keys', jsonb_agg(jsonb_build_object('id', jsonb_build_object(type, n::text))))
        FROM generate_series(1, count) n);
CREATE FUNCTION puts(type text, count integer) RETURNS jsonb
RETURN (SELECT jsonb_agg(jsonb_build_object('PutRequest', jsonb_build_object('Item', key)))
        FROM jsonb_array_elements(keys(type, count) -> 'Keys') key);

-- Several tables at once, each with its own projection
SELECT batch_write('{
    "Words": [{"PutRequest": {"Item": {"id": {"S": "a"}, "v": {"N": "1"}}}}, {"PutRequest": {"Item": {"id": {"S": "b"}}}}],
    "Numbers": [{"PutRequest": {"Item": {"id": {"N": "1e3"}, "v": {"N": "2"}}}}]}');
SELECT batch_write('{"Words": [{"DeleteRequest": {"Key": {"id": {"S": "b"}}}}, {"DeleteRequest": {"Key": {"id": {"S": "none"}}}}]}');
SELECT batch_get('{
    "Words": {"Keys": [{"id": {"S": "a"}}, {"id": {"S": "b"}}]},
    "Numbers": {"Keys": [{"id": {"N": "1000"}}], "ProjectionExpression": "#v", "ExpressionAttributeNames": {"#v": "v"}}}');
SELECT batch_get('{"Words": {"Keys": [{"id": {"S": "none"}}]}}');

-- No key may come twice, however it is written.
SELECT batch_write('{"Numbers": [{"PutRequest": {"Item": {"id": {"N": "1000"}}}}, {"DeleteRequest": {"Key": {"id": {"N": "1e3"}}}}]}');
SELECT batch_get('{"Numbers": {"Keys": [{"id": {"N": "1000"}}, {"id": {"N": "1000.0"}}]}}');

-- One bad request refuses them all.
SELECT batch_write('{"Words": [{"PutRequest": {"Item": {"id": {"S": "c"}}}}, {"PutRequest": {"Item": {"id": {"S": ""}}}}]}');
SELECT batch_write('{"Words": [{"PutRequest": {"Item": {"id": {"S": "c"}}}}], "Absent": [{"PutRequest": {"Item": {"id": {"S": "c"}}}}]}');
SELECT batch_write('{"Words": [{"DeleteRequest": {"Key": {"id": {"N": "1"}}}}]}');
SELECT batch_write('{"Words": [{}]}');
SELECT batch_write('{"Words": [{"PutRequest": {"Item": {"id": {"S": "c"}}}, "DeleteRequest": {"Key": {"id": {"S": "a"}}}}]}');
SELECT dynamo_scan('Words');
SELECT batch_get('{"Absent": {"Keys": [{"id": {"S": "a"}}]}}');
SELECT batch_get('{"Words": {"Keys": [{"other": {"S": "a"}}]}}');

-- 1 to 25 writes and 1 to 100 keys, over all tables
SELECT batch_write(jsonb_build_object('Words', puts('S', 12), 'Numbers', puts('N', 13)));
SELECT batch_write(jsonb_build_object('Words', puts('S', 13), 'Numbers', puts('N', 13)));
SELECT batch_write(jsonb_build_object('Words', puts('S', 26)));
SELECT batch_write('{"Words": []}');
SELECT batch_write('{}');
SELECT key, jsonb_array_length(value)
FROM jsonb_each(batch_get(jsonb_build_object('Words', keys('S', 50), 'Numbers', keys('N', 50))) -> 'Responses');
SELECT batch_get(jsonb_build_object('Words', keys('S', 50), 'Numbers', keys('N', 51)));
SELECT batch_get(jsonb_build_object('Words', keys('S', 101)));
SELECT batch_get('{"Words": {"Keys": []}}');
SELECT batch_get('{}');

-- Keys beyond 16 MB come back as a request for the rest.
SELECT count(*) FROM generate_series(1, 42) n, dynamo_put_item('Words', item_of_size(n::text, 409600));
SELECT jsonb_array_length(reply #> '{Responses,Words}'), reply -> 'UnprocessedKeys',
       jsonb_array_length(batch_get(reply -> 'UnprocessedKeys') #> '{Responses,Words}')
FROM batch_get(jsonb_build_object('Words', keys('S', 42) || '{"ConsistentRead": true}')) reply;
