\i test/regress/include/prelude.sql
-- The table stays empty: expressions are checked before any item is read.
CALL create_table('Empty', 'id');
CREATE FUNCTION filter(expression text) RETURNS bigint
RETURN (SELECT count(*) FROM dynamo_scan('Empty', expression, values_in(expression), NULL, names_in(expression)));
CREATE FUNCTION update(expression text) RETURNS jsonb
RETURN dynamo_update_item('Empty', '{"id": {"S": "k"}}', expression, values_in(expression), 'attribute_exists(id)', names_in(expression));
CREATE FUNCTION project(expression text) RETURNS jsonb
RETURN dynamo_get_item('Empty', '{"id": {"S": "k"}}', expression, names_in(expression));

-- Placeholders must be defined, used and well formed.
SELECT dynamo_scan('Empty', 'a = :v');
SELECT dynamo_scan('Empty', '#a = b');
SELECT dynamo_scan('Empty', 'a = :v', '{":v": 1, ":spare": 2}', plain => true);
SELECT dynamo_scan('Empty', '#a = b', expression_names => '{"#a": "a", "#spare": "b"}');
SELECT dynamo_scan('Empty', expression_values => '{":v": 1}', plain => true);
SELECT dynamo_scan('Empty', expression_names => '{"#a": "a"}');
SELECT dynamo_scan('Empty', 'a = b', '{}');
SELECT dynamo_scan('Empty', 'a = b', expression_names => '{}');
SELECT dynamo_scan('Empty', 'a = :v', '{"v": 1}', plain => true);
SELECT dynamo_scan('Empty', '#a = b', expression_names => '{"a": "a"}');
SELECT dynamo_scan('Empty', '#a = b', expression_names => '{"#a": ""}');
SELECT dynamo_scan('Empty', 'a = :v', '{":v": {"SS": []}}');
-- Use in any one expression is enough.
SELECT count(*) FROM dynamo_scan('Empty', '#a = b', NULL, '#c', '{"#a": "a", "#c": "c"}');

-- Syntax
SELECT filter('');
SELECT filter('a');
SELECT filter('a =');
SELECT filter('a == :1');
SELECT filter('a != :1');
SELECT filter('a = 1');
SELECT filter('a = :1 b = :2');
SELECT filter('(a = :1');
SELECT filter('a IN ()');
SELECT filter('a BETWEEN :1 OR :2');
SELECT filter('a + :1 = :2');
SELECT project('');
SELECT project('a,');
SELECT project('a..b');
SELECT project('a[-1]');
SELECT project('a[b]');
SELECT project('a-b');
SELECT project('é');
SELECT update('');
SELECT update('a = :1');
SELECT update('SET a');
SELECT update('SET a = :1 + :2 + :3');
SELECT update('ADD a b');
SELECT update('SET a = :1 REMOVE b SET c = :1');

-- One spare pair of parentheses, not two
SELECT filter('(a = :1)');
SELECT filter('((a = :1))');
SELECT filter('a = :1 AND ((b = :1 OR c = :1))');

-- Reserved words need an alias, in any case and at any depth.
SELECT filter('name = :1');
SELECT project('a.Status');
SELECT update('REMOVE COUNT');
SELECT filter('#name = :1 AND a.#Status = names_');

-- Functions have one spelling and their own places.
SELECT filter('ATTRIBUTE_EXISTS(a)');
SELECT filter('nonesuch(a)');
SELECT filter('attribute_exists(a, b)');
SELECT filter('begins_with(a)');
SELECT filter('attribute_exists(:1)');
SELECT filter('size(a)');
SELECT filter('attribute_exists(a) = :true');
SELECT filter('if_not_exists(a, :1) = :1');
SELECT filter('a = a');
SELECT update('SET a = size(b)');
SELECT update('SET a = if_not_exists(:1, :2)');

-- Updated paths may not overlap or conflict.
SELECT update('SET a = :1, a = :2');
SELECT update('SET a = :1 REMOVE #a');
SELECT update('SET a.b[0] = :1 ADD a.b :1');
SELECT update('REMOVE a.b, a[0]');

-- Limits.  An update that is accepted goes on to fail its condition.
SELECT filter(rpad('a = :1', 4096));
SELECT filter(rpad('a = :1', 4097));
SELECT project('a' || repeat('.a', 31));
SELECT project('a' || repeat('.a', 32));
SELECT project('a[99999999999999999999]');
SELECT filter('a IN (:1' || repeat(', :1', 99) || ')');
SELECT filter('a IN (:1' || repeat(', :1', 100) || ')');
SELECT update('SET ' || string_agg(format('a%s=b+:1', n), ',')) FROM generate_series(1, 300) n;
SELECT update('SET ' || string_agg(format('a%s=b+:1', n), ',')) FROM generate_series(1, 301) n;
SELECT filter('a = :' || repeat('v', 254));
\set VERBOSITY sqlstate
SELECT filter('a = :' || repeat('v', 255));

-- Deep nesting is refused without overflowing the stack or backtracking.
SELECT filter(repeat('(', 4096));
SELECT filter(repeat('(', 2000) || 'a = :1' || repeat(')', 2000));
SELECT filter(repeat('NOT ', 1000));
SELECT filter(repeat('size(', 800));
SELECT update('SET a = ' || repeat('list_append(', 340));
