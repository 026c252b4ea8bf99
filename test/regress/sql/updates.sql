\i test/regress/include/prelude.sql
CALL create_table('Items', 'id');
INSERT INTO operands VALUES
    (':list_89', '{"L": [{"N": "8"}, {"N": "9"}]}'), (':set_a', '{"SS": ["a"]}'), (':set_ab', '{"SS": ["a", "b"]}'),
    (':set_bc', '{"SS": ["b", "c"]}'), (':set_1e3', '{"NS": ["1e3"]}'), (':set_x00', '{"BS": ["AA=="]}'),
    (':tenth', '{"N": "0.1"}'), (':deep', nested(32));

-- Updates an item that has these attributes, or is absent if they are NULL.
CREATE FUNCTION typed(before jsonb, expression text, returned text DEFAULT 'ALL_NEW') RETURNS jsonb BEGIN ATOMIC
    SELECT dynamo_delete_item('Items', '{"id": {"S": "k"}}');
    SELECT dynamo_put_item('Items', before || '{"id": {"S": "k"}}') WHERE before IS NOT NULL;
    SELECT dynamo_update_item('Items', '{"id": {"S": "k"}}', expression, values_in(expression),
                              expression_names => names_in(expression), return_values => returned) - 'id';
END;
CREATE FUNCTION plain(before jsonb, expression text, returned text DEFAULT 'ALL_NEW') RETURNS jsonb
RETURN dynamo_unmarshal(typed(dynamo_marshal(before), expression, returned));

-- SET
SELECT plain('{"a": 1}', 'SET a = :x, b = :true, #name = a');
SELECT plain('{"m": {"l": [{"a": 1}]}}', 'SET m.l[0].b = :2, m.c = :3');
SELECT plain('{"a": 1}', 'SET a = if_not_exists(a, :5), b = if_not_exists(b, :5), c = if_not_exists(c, a) + :1');
SELECT plain('{"l": [1]}', 'SET l = list_append(l, :list_89), m = list_append(:list_89, l)');
SELECT plain('{}', 'SET l = list_append(if_not_exists(l, :empty_list), :list_89)');
SELECT plain('{"a": 1, "b": 2, "c": 3}', 'remove a add b :1 Set c = :0');
SELECT plain('{}', 'SET a = gone');
SELECT plain('{"a": 1}', 'SET a = list_append(a, :list_89)');
SELECT plain('{"a": 1}', 'SET a = list_append(a, :1)');

-- Right-hand sides and list indexes refer to the item as it was.
SELECT plain('{"a": 1, "b": 2}', 'SET a = b, b = a');
SELECT plain('{"a": 1}', 'REMOVE a SET b = a');
SELECT plain('{}', 'SET a = :1, b = a');
SELECT plain('{"l": [0, 1, 2, 3]}', 'REMOVE l[0], l[2]');
SELECT plain('{"l": [0, 1, 2, 3]}', 'REMOVE l[0] SET l[1] = :x, l[3] = l[1]');

-- Beyond a list's end, SET appends in index order and REMOVE does nothing.
SELECT plain('{"l": [0]}', 'SET l[20] = :c, l[5] = :a, l[10] = :b');
SELECT plain('{"l": [0]}', 'REMOVE l[1], gone');
SELECT plain('{"l": [0]}', 'SET l[5] = :a REMOVE l[1]');

-- A parent must exist and be of the right kind.
SELECT plain('{}', 'SET m.a = :1');
SELECT plain('{"m": {}}', 'SET m.a.b = :1');
SELECT plain('{"m": {}}', 'SET m[0] = :1');
SELECT plain('{"l": []}', 'SET l.a = :1');
SELECT plain('{"l": []}', 'SET l[0].a = :1');
SELECT plain('{}', 'REMOVE x.y');
SELECT plain('{"x": {}}', 'REMOVE x.y');

-- Arithmetic is exact or fails.
SELECT plain('{"a": 0.2, "b": 5}', 'SET c = a + :tenth, d = :1 - b, e = b - :5, f = a + b');
SELECT plain('{"a": 99999999999999999999999999999999999999}', 'SET a = a + :1');
SELECT plain('{"a": 1e50}', 'SET a = a + :1');
SELECT plain('{"a": 1e50}', 'ADD a :1');
SELECT plain('{"a": 9e125, "b": 1e125}', 'SET a = a + b');
SELECT plain('{"a": 1.1e-130, "b": 1e-130}', 'SET a = a - b');
SELECT plain('{"a": "1"}', 'SET a = a + :1');
SELECT plain('{"a": 1}', 'SET a = a + :x');

-- ADD starts from nothing; + does not.
SELECT plain('{"a": 1, "m": {"a": 1}}', 'ADD a :2, b :2, m.a :2, m.b :2');
SELECT plain('{}', 'SET a = a + :1');
SELECT typed('{"s": {"SS": ["a", "b"]}, "n": {"NS": ["1000"]}}', 'ADD s :set_bc, n :set_1e3, b :set_x00');
SELECT typed('{"s": {"SS": ["a"]}}', 'ADD s :set_1e3');
SELECT plain('{"a": "x"}', 'ADD a :1');
SELECT plain('{"a": "x"}', 'ADD a :x');
SELECT plain('{"l": [1]}', 'ADD l :list_89');

-- DELETE drops a set with its last member.
SELECT typed('{"s": {"SS": ["a", "b"]}}', 'DELETE s :set_bc, gone :set_a');
SELECT typed('{"s": {"SS": ["a"]}, "m": {"M": {"n": {"NS": ["1000"]}}}}', 'DELETE s :set_ab, m.n :set_1e3');
SELECT typed('{"s": {"SS": ["a"]}}', 'DELETE s :set_1e3');
SELECT typed('{"s": {"SS": ["a"]}}', 'DELETE s :a');

-- An absent item is created, unless the update only removes things.
SELECT plain(NULL, 'SET a = :1 ADD b :2 REMOVE c');
SELECT plain(NULL, NULL);
SELECT dynamo_scan('Items');
SELECT plain(NULL, 'REMOVE a');
SELECT plain(NULL, 'REMOVE x.y');
SELECT plain(NULL, 'DELETE s :set_a');
SELECT count(*) FROM dynamo_scan('Items');

-- Keys cannot change, and nesting stays within 32 levels.
SELECT plain('{}', 'SET id = :k');
SELECT plain('{}', 'REMOVE #id');
SELECT plain('{}', 'SET a = id');
SELECT typed('{}', 'SET a = :deep') -> 'a' = nested(32);
SELECT plain('{"m": {}}', 'SET m.a = :deep');

-- ReturnValues
SELECT returned, plain('{"a": 1, "b": 2, "c": 3}', 'SET a = :9, d = :4 REMOVE b', returned)
FROM unnest('{NONE,ALL_OLD,ALL_NEW,UPDATED_OLD,UPDATED_NEW}'::text[]) returned;
SELECT returned, plain(NULL, 'SET a = :1', returned) FROM unnest('{ALL_OLD,UPDATED_OLD,UPDATED_NEW}'::text[]) returned;
SELECT returned, plain('{"m": {"a": 1, "b": 2}, "l": [0, 1, 2]}', 'SET m.a = :9, l[2] = :9', returned)
FROM unnest('{UPDATED_OLD,UPDATED_NEW}'::text[]) returned;
SELECT plain('{"a": 1, "b": 2}', 'SET a = :1', 'UPDATED_OLD');
SELECT plain('{"a": 1, "b": 2}', 'SET a = :1', 'UPDATED_NEW');
SELECT plain('{"a": 1}', 'SET b = :1', 'UPDATED_OLD');
SELECT api('UpdateItem', 'Items', '{"Key": {"id": {"S": "k"}}, "UpdateExpression": "REMOVE a", "ReturnValues": "UPDATED_NEW"}');
