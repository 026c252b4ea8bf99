\i test/regress/include/prelude.sql
\i test/regress/include/partiql.sql
CALL create_table('Music', 'artist', 'year', sk_type => 'N');
CALL create_table('my-table.v2', 'id', pk_type => 'B');
CREATE VIEW music AS SELECT dynamo_unmarshal(item) FROM dynamo."Music" ORDER BY pk, sk;

-- INSERT, with every kind of literal
SELECT execute($$insert into Music value {'artist': 'O''Day', 'year': 1.960e3, 'neg': -.50, 'yes': TRUE, 'no': false,
    'none': null, 'list': [1, ['x'], {}], 'map': {'a b': {'c': []}}, 'strings': <<'b', 'a'>>, 'numbers': <<10, +9>>};$$);
SELECT item FROM dynamo."Music";
SELECT execute($$INSERT INTO "my-table.v2" VALUE {'id': ?, ?: <<?, ?>>, 'mark': '?'} -- why?$$,
               '{"Parameters": [{"B": "AA=="}, {"S": "name"}, {"B": "Ag=="}, {"B": "AQ=="}]}');
SELECT item FROM dynamo."my-table.v2";
SELECT run('INSERT INTO Music VALUE ?', '[{"artist": "Nina", "year": 1965, "plays": 1}]');
SELECT run($$INSERT INTO Music VALUE {'artist': 'Nina', 'year': 1965.0}$$);
\echo :SQLSTATE
SELECT run($$INSERT INTO Music VALUE {'artist': 'Nina'}$$);
SELECT run($$INSERT INTO Music VALUE {'artist': 'Nina', 'year': '1966'}$$);
SELECT run($$INSERT INTO Music VALUE {'artist': '', 'year': 1}$$);
SELECT run($$INSERT INTO Music VALUE {'artist': 'a', 'year': 1, 'big': ?}$$, jsonb_build_array(repeat('x', 409600)));
SELECT run($$INSERT INTO Music VALUES ({'artist': 'a', 'year': 1})$$);
SELECT run($$INSERT INTO Music VALUE [1]$$);
SELECT run($$INSERT INTO Absent VALUE {'id': 1}$$);

-- UPDATE
CREATE FUNCTION change(actions text, returned text DEFAULT 'MODIFIED NEW') RETURNS jsonb
RETURN run(format($$UPDATE Music %s WHERE artist = 'Nina' AND year = 1965 RETURNING %s *$$, actions, returned));
SELECT change($$SET plays = plays + 10 - (1 + 2), l = [1] SET m = {'a': 1} SET s = <<'a'>>$$, 'ALL NEW');
SELECT change($$SET l = LIST_APPEND(l, [2, 3]), m.b = plays, m['c d'] = 'x'$$);
SELECT change($$SET s = set_add(s, <<'b', 'c'>>) SET fresh = set_add(fresh, <<1>>)$$);
SELECT change($$SET s = set_delete(s, <<'a'>>), fresh = SET_DELETE(fresh, <<1>>)$$);
SELECT change($$SET n = if_not_exists(n, 0) + 1$$);
SELECT change($$REMOVE l[0], m.a SET n = 5 REMOVE gone$$, 'MODIFIED OLD');
SELECT change($$REMOVE m$$, 'ALL OLD');
SELECT change($$REMOVE n$$);
SELECT execute($$UPDATE Music SET plays = ? WHERE ? = year AND (artist = ? AND plays > ?)$$,
               '{"Parameters": [{"N": "2"}, {"N": "1965"}, {"S": "Nina"}, {"N": "7"}], "ReturnConsumedCapacity": "TOTAL"}');
SELECT change($$SET s = set_add(other, <<'a'>>)$$);
SELECT change($$SET s = set_add(s, ['a'])$$);
SELECT change($$SET s = set_add(s, <<1>>)$$);
SELECT change($$SET l = list_append(set_add(s, <<'a'>>), [])$$);
SELECT change($$SET plays = plays + 'a'$$);
SELECT change($$SET plays = gone + 1$$);
SELECT change($$SET plays = size(l)$$);
SELECT change($$SET plays = 1 = 1$$);
SELECT change($$SET l = [] REMOVE l[0]$$);
SELECT change($$SET year = 1$$);

-- UPDATE is no upsert, and names one item.
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year = 1$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year = 1965 AND plays = 0$$);
SELECT run($$UPDATE Music SET a = 1$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina'$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year >= 1965$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year IN [1965, 1966]$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year = 1965 OR plays = 2$$);
SELECT run($$UPDATE Music SET a = 1 WHERE artist = 'Nina' AND year = '1965'$$);
SELECT run($$UPDATE "Music"."ByYear" SET a = 1 WHERE year = 1965$$);

-- DELETE fails only if the item is there and the rest of WHERE is false.
\set VERBOSITY default
\set SHOW_CONTEXT never
SELECT execute($$DELETE FROM Music WHERE artist = 'Nina' AND year = 1965 AND plays = 0$$,
               '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}');
\set VERBOSITY terse
SELECT run($$DELETE FROM Music WHERE artist = 'Nina' AND year = 1 AND plays = 0 RETURNING ALL OLD *$$);
SELECT run($$DELETE FROM Music WHERE artist = 'Nina' AND year = 1965 RETURNING ALL NEW *$$);
SELECT run($$DELETE FROM Music WHERE artist = 'Nina'$$);
SELECT run($$DELETE FROM Music$$);
SELECT run($$DELETE FROM Music WHERE artist = 'Nina' AND year = 1965 AND plays = 2 RETURNING ALL OLD *$$);
SELECT run($$DELETE FROM Music WHERE artist = 'O''Day' AND year = 1960$$);
TABLE music;

-- In a batch, each statement succeeds or fails alone, and replies keep their order.
CREATE FUNCTION batch(texts text[], members jsonb DEFAULT '{}') RETURNS SETOF jsonb BEGIN ATOMIC
    SELECT jsonb_array_elements(reply->'Responses' || (reply->'ConsumedCapacity'))
    FROM dynamo_call('BatchExecuteStatement', jsonb_build_object(
        'Statements', statements(texts, members), 'ReturnConsumedCapacity', 'TOTAL')) reply;
END;
CALL put_plain('Music', '[{"artist": "a", "year": 1}, {"artist": "a", "year": 2}, {"artist": "a", "year": 3}, {"artist": "a", "year": 4}]');
ALTER TABLE dynamo."Music" ADD CONSTRAINT not_future CHECK (sk < 3000);
SELECT batch(ARRAY[
    $$INSERT INTO Music VALUE {'artist': 'z', 'year': 1}$$,
    $$INSERT INTO Music VALUE {'artist': 'a', 'year': 1}$$,
    $$UPDATE Music SET n = 1 WHERE artist = 'a' AND year = 2 RETURNING MODIFIED NEW *$$,
    $$DELETE FROM Music WHERE artist = 'a' AND year = 3 AND n = 1$$,
    $$UPDATE Music SET n = n + 1 WHERE artist = 'a' AND year = 4$$,
    $$DELETE FROM Music WHERE artist = 'a'$$,
    $$DELETE FROM Absent WHERE id = 1$$,
    $$EXISTS(SELECT * FROM Music WHERE artist = 'a' AND year = 5)$$,
    $$nonsense$$], '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}');
SELECT reply #>> '{Error,Code}' FROM batch(ARRAY[$$INSERT INTO Music VALUE {'artist': 'b', 'year': 3000}$$]) reply LIMIT 1;
TABLE music;
SELECT batch(ARRAY[
    $$SELECT n FROM Music WHERE artist = 'a' AND year = 2$$,
    $$SELECT * FROM Music WHERE artist = 'a' AND year = 2 AND n = 0$$,
    $$SELECT * FROM Music WHERE artist = 'a' AND year = 9$$,
    $$SELECT * FROM Music WHERE artist = 'a'$$], '{"ConsistentRead": true}');
SELECT batch(ARRAY[$$SELECT * FROM Music WHERE artist = 'a' AND year = 1$$, $$DELETE FROM Music WHERE artist = 'a' AND year = 2$$]);
SELECT batch(ARRAY[$$DELETE FROM Music WHERE artist = 'a' AND year = 1$$, $$DELETE FROM Music WHERE artist = 'a' AND year = 1.0$$]);
SELECT count(*) FROM batch(array_fill($$SELECT * FROM Music WHERE artist = 'a' AND year = 1$$::text, '{25}')) reply WHERE reply ? 'Item';
SELECT batch(array_fill('x'::text, '{26}'));
