\i test/regress/include/prelude.sql
CALL create_table('Items', 'id');
SELECT dynamo_put_item('Items', '{
    "id": {"S": "k"}, "n": {"N": "10"}, "m": {"N": "9"}, "s": {"S": "hello"}, "b": {"B": "AIAB"},
    "t": {"BOOL": true}, "z": {"NULL": true}, "nul": {"S": "a\u0001\u0001b"}, "a.b": {"N": "1"},
    "ss": {"SS": ["x", "y"]}, "ns": {"NS": ["1", "1000"]}, "bs": {"BS": ["AA==", "gA=="]},
    "l": {"L": [{"N": "1"}, {"S": "x"}, {"M": {"ss": {"SS": ["x", "y"]}}}]},
    "doc": {"M": {"ss": {"SS": ["x", "y"]}}}}');
INSERT INTO operands VALUES
    (':1e1', '{"N": "1e1"}'), (':1e3', '{"N": "1e3"}'), (':string_10', '{"S": "10"}'), (':nul', '{"S": "\u0001\u0001"}'),
    (':x00', '{"B": "AA=="}'), (':x80', '{"B": "gA=="}'), (':x007f', '{"B": "AH8="}'), (':x0080', '{"B": "AIA="}'),
    (':set_yx', '{"SS": ["y", "x"]}'), (':set_x', '{"SS": ["x"]}'), (':map_yx', '{"M": {"ss": {"SS": ["y", "x"]}}}'),
    (':list_1x', '{"L": [{"N": "1"}, {"S": "x"}]}');

-- Evaluates a condition in a write, and checks that a filter agrees.
CREATE FUNCTION holds(condition text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    result boolean := true;
BEGIN
    BEGIN
        PERFORM dynamo_update_item('Items', '{"id": {"S": "k"}}', NULL, values_in(condition), condition, names_in(condition));
    EXCEPTION WHEN SQLSTATE 'ZD002' THEN
        result := false;
    END;
    ASSERT result = EXISTS (SELECT FROM dynamo_scan('Items', condition, values_in(condition), NULL, names_in(condition)));
    RETURN result;
END $$;
-- "ok", or the conditions that do not give the expected result.
CREATE FUNCTION check_all(expected boolean, VARIADIC conditions text[]) RETURNS text
RETURN (SELECT coalesce('WRONG: ' || string_agg(c, '; '), 'ok') FROM unnest(conditions) c WHERE holds(c) <> expected);

-- Equality is by type and value; sets have no order, at any depth.
SELECT check_all(true, 'n = :10', 'n = :1e1', ':10 = n', 'n <> m', 'n <> :string_10', 's = :hello', 't = :true', 'z = :null',
                 'ss = :set_yx', 'doc = :map_yx', 'l[2] = doc', 'doc.ss = ss', 'l[2].ss = :set_yx', ':1 <> :2');
SELECT check_all(false, 'n <> :10', 'n = :string_10', 's = :Hello', 't = :false', 'z = :false', 'ss = :set_x',
                 'l = :list_1x', 'doc = :empty_map', 'nul = :a');

-- Numbers order by value, strings by code, and binaries by unsigned bytes.
SELECT check_all(true, 'm < n', 'n <= :10', 'n >= :10', 'n > :9', 's > :Zebra', 's > :hell', 's > :empty', 'nul > :a',
                 'b > :x007f', 'b < :x80', 'n BETWEEN :10 AND :10', 'n BETWEEN m AND :11', 's BETWEEN :a AND :i');
SELECT check_all(false, 'n < :10', 'n > :10', 'n <= m', 'm >= n', 'n BETWEEN :11 AND :12', 'n BETWEEN :1 AND :9');
SELECT check_all(true, 'n IN (:10)', 'n IN (:a, m, :1e1)', 'ss IN (:set_x, :set_yx)', ':9 IN (n, m)');
SELECT check_all(false, 'n IN (:9, :string_10)', ':x IN (ss)');

-- Against a missing attribute only <> is true.
SELECT check_all(true, 'gone <> :1', 'gone <> lost', 'NOT gone = :1', 'NOT gone < :1', 'l[3] <> :1', 's.x <> :1');
SELECT check_all(false, 'gone = :1', 'gone = :null', 'gone = lost', 'gone < :1', 'gone >= :1', 'gone <= lost',
                 'gone BETWEEN :1 AND :2', 'n BETWEEN gone AND :11', 'gone IN (:1)', 'gone IN (lost)',
                 'begins_with(gone, :a)', 'contains(gone, :a)', 'attribute_type(gone, :NULL)', 'size(gone) = :0');

-- An unsuitable operand is false when it comes from the item, and an error when it comes from the request.
SELECT check_all(false, 's < :1', 's >= :1', 't > :1', 'l < doc', 'ss <= doc.ss', 'n BETWEEN :a AND :z',
                 ':10 BETWEEN n AND m', 'begins_with(n, :string_10)', 'begins_with(s, n)', 'contains(n, :1)', 'size(n) > :0');
SELECT holds('t < :true');
SELECT holds('ss >= :set_x');
SELECT holds('n BETWEEN :null AND :null');
SELECT holds('n BETWEEN :1 AND :a');
SELECT holds('n BETWEEN :11 AND :9');
SELECT holds('begins_with(s, :1)');
SELECT holds('attribute_type(s, :1)');
SELECT holds('attribute_type(s, :STRING)');

-- Functions
SELECT check_all(true, 'attribute_exists(z)', 'attribute_exists(l[2].ss)', 'attribute_not_exists(l[3])',
                 'attribute_not_exists(a.b)', 'attribute_not_exists(doc[0])', 'attribute_not_exists(ss[0])');
SELECT check_all(false, 'attribute_exists(gone)', 'attribute_exists(N)', 'attribute_exists(l.x)', 'attribute_not_exists(id)');
SELECT check_all(true, 'attribute_type(s, :S)', 'attribute_type(n, :N)', 'attribute_type(b, :B)', 'attribute_type(t, :BOOL)',
                 'attribute_type(z, :NULL)', 'attribute_type(ss, :SS)', 'attribute_type(ns, :NS)', 'attribute_type(bs, :BS)',
                 'attribute_type(l, :L)', 'attribute_type(doc, :M)', 'NOT attribute_type(ss, :L)');
SELECT check_all(true, 'begins_with(s, :he)', 'begins_with(s, :hello)', 'begins_with(b, :x00)', 'begins_with(b, :x0080)',
                 'contains(s, :ell)', 'contains(nul, :nul)', 'contains(b, :x80)', 'contains(ss, :x)', 'contains(ns, :1e3)',
                 'contains(bs, :x80)', 'contains(l, :1)', 'contains(l, :map_yx)', 'contains(ss, l[1])');
SELECT check_all(false, 'begins_with(s, :el)', 'begins_with(s, :hellos)', 'begins_with(b, :x80)', 'contains(s, :L)',
                 'contains(s, :nul)', 'contains(ss, :1)', 'contains(ns, :10)', 'contains(l, :y)', 'contains(doc, :ss)');
SELECT check_all(true, 'size(s) = :5', 'size(nul) = :3', 'size(b) = :3', 'size(ss) = :2', 'size(l) = :3', 'size(doc) = :1',
                 'size(l) > size(ss)', 'size(s) BETWEEN :1 AND m', 'size(s) IN (:4, :5)');

-- NOT binds tighter than AND, and AND than OR.  Keywords ignore case.
SELECT check_all(true, 'n = :10 OR n = :1 AND n = :2', 'NOT n = :10 OR m = :9', 'NOT (n = :10 AND m = :1)', '(n = :10)',
                 '((n = :10) AND (m = :9))', 'n between :1 aNd :10 and not m in (:1)', 'n=:10', E'\tn\n=\r:10 ', '#n = :10');
SELECT check_all(false, '(n = :10 OR n = :1) AND n = :2', 'NOT n = :1 AND m = :1', 'NOT (n = :10 OR m = :1)');

-- An alias is one name, dots and all.
SELECT count(*) FROM dynamo_scan('Items', 'attribute_exists(#dotted)', expression_names => '{"#dotted": "a.b"}');

-- A failed condition changes nothing.  An absent item has no attributes, not even its key.
SELECT dynamo_put_item('Items', '{"id": "new", "v": 1}', 'attribute_exists(id)', plain => true);
SELECT dynamo_update_item('Items', '{"id": "new"}', condition => 'id = :id', expression_values => '{":id": "new"}', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "new"}', 'attribute_exists(id)', plain => true);
SELECT dynamo_put_item('Items', '{"id": "new", "v": 2}', 'attribute_not_exists(id)', plain => true);
SELECT dynamo_put_item('Items', '{"id": "new", "v": 3}', 'attribute_not_exists(id)', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "new"}', 'v = :v', '{":v": 3}', plain => true);
\set VERBOSITY default
SELECT dynamo_put_item('Items', '{"id": "new"}', 'attribute_not_exists(id)', return_values_on_failure => 'ALL_OLD', plain => true);
SELECT dynamo_put_item('Items', '{"id": "none"}', 'attribute_exists(id)', return_values_on_failure => 'ALL_OLD', plain => true);
SELECT dynamo_delete_item('Items', '{"id": "new"}', 'v = :v', '{":v": 2}', return_values => 'ALL_OLD', plain => true);
