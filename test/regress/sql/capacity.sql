\i test/regress/include/prelude.sql
CALL create_table('Items', 'id');
CREATE FUNCTION units(operation text, request jsonb) RETURNS numeric
RETURN (api(operation, 'Items', request || '{"ReturnConsumedCapacity": "TOTAL"}') #> '{ConsumedCapacity,CapacityUnits}')::numeric;
CREATE FUNCTION put_units(item jsonb) RETURNS numeric RETURN units('PutItem', jsonb_build_object('Item', item));

-- The reply's forms; a miss costs too.
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "a"}}, "ReturnConsumedCapacity": "NONE"}');
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "a"}}, "ReturnConsumedCapacity": "TOTAL"}');
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "a"}}, "ReturnConsumedCapacity": "INDEXES", "ConsistentRead": true}');
SELECT api('DeleteItem', 'Items', '{"Key": {"id": {"S": "a"}}, "ReturnConsumedCapacity": "TOTAL"}');

-- A write costs a unit per KB of the larger of the old and the new item.
SELECT put_units(item_of_size('a', 1024));
SELECT put_units(item_of_size('a', 1025));
SELECT put_units(item_of_size('a', 5000));
SELECT put_units(item_of_size('a', 10));
SELECT put_units(item_of_size('a', 3000));
SELECT units('UpdateItem', '{"Key": {"id": {"S": "a"}}, "UpdateExpression": "REMOVE filler"}');
SELECT units('UpdateItem', '{"Key": {"id": {"S": "a"}}, "UpdateExpression": "REMOVE filler"}');
SELECT put_units(item_of_size('a', 2048));
SELECT units('DeleteItem', '{"Key": {"id": {"S": "a"}}}');

-- A value's size is what it leaves of the first unit, under a name of one byte.
CREATE FUNCTION size_of(value jsonb) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    FOR size IN 0..30 LOOP
        PERFORM dynamo_delete_item('Items', '{"id": {"S": "a"}}');
        IF put_units(item_of_size('a', 1023 - size) || jsonb_build_object('v', value)) = 1 THEN
            RETURN size;
        END IF;
    END LOOP;
END $$;
SELECT value, size_of(value) FROM jsonb_array_elements('[
    {"S": ""}, {"S": "é😀"}, {"S": "\u0001\u0001"}, {"B": "AAECAw=="}, {"BOOL": true}, {"NULL": true},
    {"N": "12"}, {"N": "1234"}, {"N": "1200000000"}, {"N": "12345678901234567890123456789012345678"},
    {"SS": ["ab", "c"]}, {"L": []}, {"M": {}}, {"L": [{"S": "ab"}, {"S": "c"}]}, {"M": {"ab": {"S": "c"}}}]');

-- A read costs a unit per 4 KB of the whole item, or half if eventually consistent.
SELECT put_units(item_of_size('a', 4096)), put_units(item_of_size('b', 4097));
SELECT units('GetItem', '{"Key": {"id": {"S": "a"}}, "ConsistentRead": true}');
SELECT units('GetItem', '{"Key": {"id": {"S": "b"}}, "ConsistentRead": true}');
SELECT units('GetItem', '{"Key": {"id": {"S": "b"}}, "ConsistentRead": true, "ProjectionExpression": "id"}');
SELECT units('GetItem', '{"Key": {"id": {"S": "b"}}}');

-- A page is rounded up once, whatever its filter keeps.
SELECT put_units(item_of_size('c', 100));
SELECT units('Scan', '{"ConsistentRead": true}');
SELECT units('Scan', '{"FilterExpression": "attribute_exists(nothing)", "Select": "COUNT"}');
SELECT units('Query', '{"KeyConditionExpression": "id = :id", "ExpressionAttributeValues": {":id": {"S": "b"}}}');
SELECT units('Query', '{"KeyConditionExpression": "id = :id", "ExpressionAttributeValues": {":id": {"S": "none"}}}');

-- A batch rounds up each item.
SELECT dynamo_call('BatchGetItem', '{"ReturnConsumedCapacity": "TOTAL", "RequestItems": {"Items": {
    "ConsistentRead": true, "Keys": [{"id": {"S": "a"}}, {"id": {"S": "b"}}, {"id": {"S": "c"}}]}}}') -> 'ConsumedCapacity';
SELECT dynamo_call('BatchWriteItem', '{"ReturnConsumedCapacity": "TOTAL", "RequestItems": {"Items": [
    {"DeleteRequest": {"Key": {"id": {"S": "b"}}}}, {"PutRequest": {"Item": {"id": {"S": "d"}}}}]}}') -> 'ConsumedCapacity';
