\i test/regress/include/prelude.sql
CALL create_table('Items', 'id');
CALL put_plain('Items', '[{"id": "k", "a": 1, "a.b": 2, "name": "n",
    "m": {"x": 1, "y": {"p": 2, "q": 3}}, "l": [0, {"x": 1, "y": 2}, [20, 21], 3]}]');
CREATE FUNCTION project(paths text) RETURNS jsonb
RETURN dynamo_get_item('Items', '{"id": "k"}', paths, names_in(paths), plain => true);

-- The key comes only if asked for.
SELECT project('a');
SELECT project('id, #name, gone');
SELECT project('m.y.q, m.x');
SELECT project('#m.#y');
SELECT dynamo_get_item('Items', '{"id": "k"}', '#dotted', '{"#dotted": "a.b"}', plain => true);

-- List elements are packed together, in index order.
SELECT project('l[3], l[0], l[9]');
SELECT project('l[1].y, l[2][1]');
SELECT project('l[1].gone, l[3]');

-- A path that matches nothing leaves no empty parent.
SELECT project('m.gone, m.y.gone, l[9], a.b');
SELECT project('m[0], l.x');

-- No match gives an empty Item; no item gives no Item.
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "k"}}, "ProjectionExpression": "gone"}');
SELECT api('GetItem', 'Items', '{"Key": {"id": {"S": "none"}}, "ProjectionExpression": "a"}');
SELECT api('Scan', 'Items', '{"ProjectionExpression": "gone"}');

-- A filter and a cursor see what the projection leaves out.
SELECT dynamo_query('Items', 'id = :id', '{":id": "k", ":a": 1}', 'a = :a', 'm.x', plain => true);
SELECT api('Scan', 'Items', '{"ProjectionExpression": "a", "Limit": 1}');

-- Paths may not overlap or conflict, whatever the item holds.
SELECT project('gone, gone');
SELECT project('a, #a');
SELECT project('m, m.x');
SELECT project('l[1].x, a, l[1]');
SELECT project('gone.x, gone[0]');
