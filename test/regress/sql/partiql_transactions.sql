\i test/regress/include/prelude.sql
\i test/regress/include/partiql.sql
\set VERBOSITY default
\set SHOW_CONTEXT never
CALL create_table('Accounts', 'id');
CALL create_table('Ledger', 'id', pk_type => 'N');
CALL put_plain('Accounts', '[{"id": "a", "balance": 10}, {"id": "b", "balance": 0}, {"id": "bank", "open": true}]');
CREATE VIEW everything AS SELECT dynamo_unmarshal(item) FROM (SELECT item FROM dynamo."Accounts" UNION ALL SELECT item FROM dynamo."Ledger") items ORDER BY item->'id';
CREATE FUNCTION transact(texts text[], request jsonb DEFAULT '{}', members jsonb DEFAULT '{}') RETURNS jsonb
RETURN dynamo_call('ExecuteTransaction', jsonb_build_object('TransactStatements', statements(texts, members)) || request);
CREATE FUNCTION transfer(amount integer, entry integer) RETURNS text[] RETURN ARRAY[
    $$EXISTS(SELECT * FROM Accounts WHERE id = 'bank' AND "open" = TRUE)$$,
    format($$UPDATE Accounts SET balance = balance - %s WHERE id = 'a' AND balance >= %1$s$$, amount),
    format($$UPDATE Accounts SET balance = balance + %s WHERE id = 'b'$$, amount),
    format($$INSERT INTO Ledger VALUE {'id': %s}$$, entry)];

SELECT transact(transfer(3, 1), '{"ReturnConsumedCapacity": "TOTAL"}');

-- Every failure is reported, and nothing is written.
SELECT transact(transfer(8, 1));
SELECT transact(transfer(8, 2), members => '{"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}');
SELECT transact(ARRAY[$$EXISTS(SELECT * FROM Accounts WHERE id = 'nobody' AND x IS MISSING)$$, $$DELETE FROM Ledger WHERE id = 1$$]);
SELECT transact(ARRAY[$$DELETE FROM Ledger WHERE id = 1$$, $$DELETE FROM Accounts WHERE balance = 3$$, $$INSERT INTO Ledger VALUE {'id': 'x'}$$]);
TABLE everything;

-- A token makes a repeat do nothing.
SELECT transact(transfer(1, 2), '{"ClientRequestToken": "once"}') FROM generate_series(1, 2);
SELECT transact(transfer(2, 3), '{"ClientRequestToken": "once"}');
SELECT transact(ARRAY[$$DELETE FROM Ledger WHERE id = 1$$, $$DELETE FROM Ledger WHERE id = 9 AND x = 1$$]);
TABLE everything;

-- Reads
SELECT transact(ARRAY[$$SELECT balance FROM Accounts WHERE id = 'a'$$, $$SELECT * FROM Accounts WHERE id = 'nobody'$$,
                      $$SELECT * FROM Ledger WHERE id = 7$$, $$SELECT * FROM Ledger WHERE id = 2$$],
                '{"ReturnConsumedCapacity": "TOTAL", "ClientRequestToken": "reading"}');

-- These refuse the whole request.
SELECT transact(ARRAY['SELECT * FROM Ledger']);
SELECT transact(ARRAY['SELECT * FROM Ledger WHERE id = 1', 'DELETE FROM Ledger WHERE id = 2']);
SELECT transact(ARRAY['EXISTS(SELECT * FROM Ledger WHERE id = 2 AND x IS MISSING)', 'DELETE FROM Ledger WHERE id = 2']);
SELECT transact(ARRAY['DELETE FROM Ledger WHERE id = 2 RETURNING ALL OLD *']);
SELECT transact(ARRAY['DELETE FROM Ledger WHERE id = 2', 'nonsense']);
SELECT transact(ARRAY['DELETE FROM Absent WHERE id = 2']);
SELECT transact(array_agg(format($$INSERT INTO Ledger VALUE {'id': %s, 'big': ?}$$, n)),
                members => jsonb_build_object('Parameters', jsonb_build_array(jsonb_build_object('S', repeat('x', 400000)))))
FROM generate_series(11, 21) n;
SELECT transact(array_agg(format($$INSERT INTO Ledger VALUE {'id': %s}$$, n))) FROM generate_series(101, 200) n;
SELECT count(*) FROM dynamo."Ledger";
