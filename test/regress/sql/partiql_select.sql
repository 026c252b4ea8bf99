\i test/regress/include/prelude.sql
\i test/regress/include/partiql.sql
CALL create_table('Things', 'id', pk_type => 'N');
CALL put_plain('Things', '[{"id": 1, "n": 5, "s": "apple", "m": {"l": [{"x": 1}, [7, 8]], "a b": 2}, "select": true},
                           {"id": 2, "n": 10, "s": "banana", "z": null}, {"id": 3, "n": "5", "l": [1, "a"]}]');
CREATE FUNCTION ids(condition text, parameters jsonb DEFAULT NULL) RETURNS jsonb
RETURN jsonb_path_query_array(run('SELECT id FROM Things WHERE ' || condition, parameters), '$[*].id');

-- A SELECT list is flat.
SELECT run('SELECT * FROM Things WHERE id = 2');
SELECT run($$SELECT s, m.l[0].x, m.l[1][0], m."a b", m['l'], "select", gone FROM "Things" WHERE id = 1$$);
SELECT run('SELECT z FROM Things');
SELECT run($$SELECT id, size(s), n + 1 FROM Things$$);
SELECT run('SELECT x, m.l[0].x FROM Things');
SELECT run('SELECT n AS m FROM Things');
SELECT run('SELECT count(n) FROM Things');

-- WHERE
SELECT condition, ids(condition) FROM unnest(ARRAY[
    'n = 5', $$n = '5'$$, 'n <> 5', 'n != 5', 'n < 10', '10 <= n', 'n BETWEEN 5 AND 10', 'n NOT BETWEEN 6 AND 10',
    $$n IN [10, '5']$$, 'n IN (5, id)', 'n IN <<5, 10>>', 'n NOT IN [5]', 'n - id - 1 = 3', '(n + 1) > 6', 'size(s) + 1 = 7',
    'id = 1 OR id = 2 AND n = 0', 'NOT (id = 1 OR id = 2) AND NOT NOT id > 0', '((id = 1))',
    'z IS NULL', 'z is not null', 'z = NULL', 'z IS MISSING', 'z IS NOT MISSING', 'n IS STRING', 'm IS NOT TUPLE',
    $$BEGINS_WITH(s, 'ba')$$, $$contains(s, 'pl')$$, 'contains(l, 1)', $$attribute_type("n", 'N')$$,
    $$l = [1, 'a']$$, $$m.l[0] = {'x': 1}$$, '"select" = TRUE', 'N = 5', '/* n = 5 */ id = 3 -- OR id = 1']) condition;
SELECT ids('id IN ?', '[[3, 1]]'), ids('m.l[?][?] = ?', '[1, 1, 8]'), ids('id = 1', '[]');
SELECT dynamo_execute_statement('SELECT n FROM Things WHERE id = ?', '[{"N": "1"}]');

-- Limit counts the items read, so the pages show which keys are looked up.
CALL create_table('Events', 'p', 's', sk_type => 'N');
SELECT count(run($$INSERT INTO Events VALUE {'p': ?, 's': ?, 'v': ?}$$, jsonb_build_array(p, s, p || s)))
FROM unnest('{a,b,c}'::text[]) p, generate_series(1, 4) s;
CREATE FUNCTION pages(rest text, size integer DEFAULT 100) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    reply jsonb = '{}';
    result jsonb = '[]';
BEGIN
    LOOP
        reply = execute('SELECT v FROM Events ' || rest, jsonb_build_object('Limit', size, 'NextToken', reply->'NextToken'));
        result = result || jsonb_build_array(brief(reply, 'v')->'Items');
        EXIT WHEN NOT reply ? 'NextToken';
    END LOOP;
    RETURN result;
END $$;
SELECT rest, pages(rest, 3) FROM unnest(ARRAY[
    '', 'WHERE s = 1', $$WHERE p = 'b'$$, $$WHERE p = 'b' AND s > 2$$, $$WHERE p = 'b' AND 2 >= s AND v <> 'b1'$$,
    $$WHERE p = 'b' AND s >= 2 AND s <= 3 AND s > 0$$, $$WHERE p = 'b' AND s > 3 AND s < 2$$, $$WHERE p = 'a' AND p = 'b'$$,
    $$WHERE p IN ['c', 'x', 'a', 'c']$$, $$WHERE p IN ['a', 'b', 'c'] AND s = 2$$, $$WHERE p IN ['a', 'b'] AND s IN [4, 1]$$,
    $$WHERE p = 'c' AND s = 4 OR p = 'a' AND s < 2$$, $$WHERE p = 'a' AND s < 2 OR p = 'a' AND s > 2$$,
    $$WHERE p = 'b' ORDER BY s DESC$$, $$WHERE p = 'b' AND s IN [1, 3] ORDER BY s DESC$$,
    $$WHERE p IN ['a', 'b'] AND s > 2 ORDER BY p DESC$$, $$WHERE p IN ['a', 'b'] AND s > 2 ORDER BY p ASC, s DESC$$]) rest;
SELECT pages('ORDER BY p');
SELECT pages($$WHERE p > 'a' ORDER BY p$$);
SELECT pages($$WHERE p = 'a' ORDER BY v$$);
SELECT pages($$WHERE p IN ['a', 'b'] ORDER BY s$$);
SELECT pages($$WHERE p IN ['a', 'b'] ORDER BY s, p$$);
SELECT pages($$WHERE p = 'a' ORDER BY s, s DESC$$);
SELECT pages($$WHERE p = 1$$);
SELECT pages($$WHERE p = ''$$);
SELECT pages($$WHERE p = 'a' AND begins_with(s, '1')$$);

-- A token fits only its own statement and parameters.
SELECT execute('SELECT * FROM Events WHERE p = ?', '{"Parameters": [{"S": "a"}], "Limit": 1}') AS page \gset
SELECT :'page'::jsonb - 'NextToken';
SELECT jsonb_build_object('NextToken', :'page'::jsonb->'NextToken') AS token \gset
SELECT brief(execute('SELECT * FROM Events WHERE p = ?', :'token'::jsonb || '{"Parameters": [{"S": "a"}]}'), 'v');
SELECT execute('SELECT * FROM Events WHERE p = ?', :'token'::jsonb || '{"Parameters": [{"S": "b"}]}');
SELECT execute('SELECT * FROM Events', :'token');
SELECT execute('SELECT * FROM Events', '{"NextToken": "garbage"}');
SELECT execute($$DELETE FROM Events WHERE p = 'a' AND s = 1$$, :'token');

-- Each key range costs what a Query would.
SELECT rest, consistent, execute('SELECT v FROM Events ' || rest, jsonb_build_object(
    'ReturnConsumedCapacity', 'TOTAL', 'ConsistentRead', consistent))->'ConsumedCapacity'
FROM (VALUES ('', false), ('', true), ($$WHERE p = 'x'$$, false), ($$WHERE p IN ['a', 'b', 'x']$$, true)) v(rest, consistent);

-- Malformed statements
SELECT run('');
SELECT run('SELECTT * FROM Things');
SELECT run('SELECT * Things');
SELECT run(E'SELECT *\nFROM Things WHERE\n "é" = 1 AND value = 1');
SELECT run('SELECT * FROM my-table');
SELECT run('SELECT * FROM Things; DROP TABLE dynamo."Things"');
SELECT run('SELECT * FROM "Things""; DROP TABLE x; --"');
SELECT run('SELECT * FROM a.b.c');
SELECT run('SELECT * FROM Things LIMIT 1');
SELECT run('EXISTS(SELECT * FROM Things WHERE id = 1)');
SELECT ids('n');
SELECT ids('n AND id = 1');
SELECT ids('n * 2 = 10');
SELECT ids($$s LIKE 'a%'$$);
SELECT ids($$s = 'open$$);
SELECT ids('id = 1 /*');
SELECT ids('"" = 1');
SELECT ids('l[-1] = 1');
SELECT ids('n = 1e200');
SELECT ids('n = <<>>');
SELECT ids($$n = <<1, 'a'>>$$);
SELECT ids('n = <<1, 1.0>>');
SELECT ids('n = <<[]>>');
SELECT ids($$n = {'a': 1, 'a': 2}$$);
SELECT ids('n = {1: 1}');
SELECT ids('n BETWEEN 2 AND 1');
SELECT ids('n < TRUE');
SELECT ids('n IS PURPLE');
SELECT ids('contains(s)');
SELECT ids($$attribute_type(n, 'X')$$);
SELECT ids('list_append(l, l) = l');
SELECT ids('n = ?');
SELECT ids('n = ?', '[1, 2]');
SELECT ids('n = ?', '{"a": 1}');
