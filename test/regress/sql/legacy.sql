\i test/regress/include/prelude.sql
CALL create_table('Items', 'id', 'n', 'S', 'N');
CALL put_plain('Items', '[{"id": "k", "n": 1, "v": 10, "s": "apple", "a.b": 1, "name": "x"},
    {"id": "k", "n": 2, "v": 20, "s": "banana"}, {"id": "k", "n": 3, "l": [10]}]');
CREATE FUNCTION comparison(attribute text, operator text, operands jsonb) RETURNS jsonb
RETURN jsonb_build_object(attribute, jsonb_build_object(
    'ComparisonOperator', operator, 'AttributeValueList', dynamo_marshal(jsonb_build_object('l', operands)) #> '{l,L}'));
CREATE FUNCTION scan(filter jsonb, members jsonb DEFAULT '{}') RETURNS jsonb
RETURN brief(api('Scan', 'Items', members || jsonb_build_object('ScanFilter', filter)), 'n') -> 'Items';
CREATE FUNCTION query(keys jsonb, members jsonb DEFAULT '{}') RETURNS jsonb
RETURN brief(api('Query', 'Items', members || jsonb_build_object('KeyConditions', comparison('id', 'EQ', '["k"]') || keys)), 'n') -> 'Items';
CREATE FUNCTION update(members jsonb) RETURNS jsonb
RETURN api('UpdateItem', 'Items', '{"Key": {"id": {"S": "u"}, "n": {"N": "0"}}, "ReturnValues": "ALL_NEW"}' || members)
       #- '{Attributes,id}' #- '{Attributes,n}';

-- ScanFilter.  Names are literal, and none is reserved.
SELECT *, scan(comparison(attribute, operator, operands::jsonb)) FROM (VALUES
    ('v', 'EQ', '[10]'), ('v', 'NE', '[10]'), ('v', 'LT', '[20]'), ('v', 'LE', '[20]'), ('v', 'GT', '[10]'), ('v', 'GE', '[10]'),
    ('v', 'BETWEEN', '[11, 20]'), ('v', 'IN', '[20, 30]'), ('v', 'NULL', '[]'), ('v', 'NOT_NULL', '[]'),
    ('s', 'BEGINS_WITH', '["ba"]'), ('s', 'CONTAINS', '["pp"]'), ('l', 'CONTAINS', '[10]'), ('s', 'NOT_CONTAINS', '["pp"]'),
    ('a.b', 'EQ', '[1]'), ('name', 'EQ', '["x"]')) v (attribute, operator, operands);
SELECT scan(comparison('v', 'GE', '[10]') || comparison('n', 'GE', '[2]'));
SELECT scan(comparison('v', 'EQ', '[10]') || comparison('n', 'EQ', '[3]'), '{"ConditionalOperator": "OR"}');
SELECT scan(comparison('v', 'EQ', '[]'));
SELECT scan(comparison('v', 'NULL', '[1]'));
SELECT scan(comparison('v', 'BETWEEN', '[1]'));
SELECT scan(comparison('v', 'BETWEEN', '[2, 1]'));
SELECT scan(comparison('v', 'LT', '[true]'));
SELECT scan(comparison('v', 'BEGINS_WITH', '[1]'));
SELECT scan(comparison('v', 'LIKE', '[1]'));

-- KeyConditions and QueryFilter
SELECT query('{}');
SELECT query(comparison('n', 'BETWEEN', '[2, 3]'));
SELECT query(comparison('n', 'LT', '[3]'), jsonb_build_object('QueryFilter', comparison('v', 'GT', '[10]')));
SELECT query(comparison('n', 'NE', '[2]'));
SELECT query(comparison('v', 'EQ', '[10]'));
SELECT query('{}', jsonb_build_object('QueryFilter', comparison('n', 'EQ', '[1]')));

-- AttributesToGet
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "k"}, "n": {"N": "1"}}, "AttributesToGet": ["a.b", "name", "gone"]}');
SELECT api('Scan', 'Items', '{"AttributesToGet": ["v"]}') -> 'Items';
SELECT api('Scan', 'Items', '{"AttributesToGet": ["v", "v"]}');
SELECT api('Scan', 'Items', '{"AttributesToGet": []}');

-- AttributeUpdates.  Removing alone creates no item, and ADD takes lists.
SELECT update('{"AttributeUpdates": {"a": {"Action": "DELETE"}}}');
SELECT update('{"AttributeUpdates": {"a": {"Value": {"N": "1"}}, "l": {"Action": "ADD", "Value": {"L": [{"N": "1"}]}},
    "s": {"Action": "PUT", "Value": {"SS": ["x", "y"]}}}}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "ADD", "Value": {"N": "2"}}, "l": {"Action": "ADD", "Value": {"L": [{"N": "2"}]}},
    "s": {"Action": "DELETE", "Value": {"SS": ["x"]}}}}');
SELECT update('{"AttributeUpdates": {"l": {"Action": "DELETE"}, "s": {"Action": "DELETE", "Value": {"SS": ["y"]}}}}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "PUT"}}}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "ADD", "Value": {"S": "x"}}}}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "ADD", "Value": {"SS": ["x"]}}}}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "DELETE", "Value": {"N": "3"}}}}');
SELECT update('{"AttributeUpdates": {"n": {"Value": {"N": "3"}}}}');

-- Expected
SELECT update('{"Expected": {"a": {"Value": {"N": "3"}}, "b": {"Exists": false}}}');
SELECT update('{"Expected": {"a": {"Value": {"N": "4"}, "Exists": true}, "b": {"Exists": false}}}');
SELECT update('{"Expected": {"a": {"Value": {"N": "4"}}, "b": {"Exists": false}}, "ConditionalOperator": "OR"}');
SELECT update(jsonb_build_object('Expected', comparison('a', 'GT', '[2]')));
SELECT api('PutItem', 'Items', '{"Item": {"id": {"S": "k"}, "n": {"N": "1"}}, "Expected": {"id": {"Exists": false}}}');
SELECT api('DeleteItem', 'Items', '{"Key": {"id": {"S": "k"}, "n": {"N": "1"}}, "Expected": {"v": {"Value": {"N": "11"}}}}');
SELECT update('{"Expected": {"a": {"Exists": true}}}');
SELECT update('{"Expected": {"a": {"Exists": false, "Value": {"N": "3"}}}}');
SELECT update('{"Expected": {"a": {"Value": {"N": "3"}, "ComparisonOperator": "EQ", "AttributeValueList": [{"N": "3"}]}}}');

-- The two styles do not mix.
SELECT update('{"Expected": {"b": {"Exists": false}}, "UpdateExpression": "REMOVE a"}');
SELECT update('{"AttributeUpdates": {"a": {"Action": "DELETE"}}, "ConditionExpression": "attribute_exists(a)"}');
SELECT query('{}', '{"KeyConditionExpression": "id = :k"}');
SELECT api('Scan', 'Items', '{"AttributesToGet": ["v"], "ProjectionExpression": "v"}');
