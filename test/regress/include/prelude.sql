\set ECHO none
-- Compact output and shorthand for the pg_regress tests.
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
\pset null (null)

CREATE FUNCTION api(operation text, table_name text, request jsonb DEFAULT '{}') RETURNS jsonb
RETURN dynamo_call(operation, jsonb_build_object('TableName', table_name) || request);

-- For set-up, where the reply is of no interest.
CREATE PROCEDURE create_table(name text, pk text, sk text = NULL, pk_type text = 'S', sk_type text = 'S')
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dynamo_create_table(name, pk, sk, pk_type, sk_type);
END $$;

CREATE PROCEDURE put_plain(table_name text, items jsonb) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dynamo_put_item(table_name, item, plain => true) FROM jsonb_array_elements(items) item;
END $$;

-- Placeholders explain themselves: #name is the attribute "name", :12 is the
-- number 12, and :abc is the string "abc" unless it is one of these operands.
CREATE TABLE operands (placeholder text PRIMARY KEY, value jsonb NOT NULL);
INSERT INTO operands VALUES
    (':true', '{"BOOL": true}'), (':false', '{"BOOL": false}'), (':null', '{"NULL": true}'),
    (':empty', '{"S": ""}'), (':empty_list', '{"L": []}'), (':empty_map', '{"M": {}}');

CREATE FUNCTION values_in(expression text) RETURNS jsonb RETURN (
    SELECT jsonb_object_agg(found[1], coalesce(
        value, jsonb_build_object(CASE WHEN found[2] ~ '^\d+$' THEN 'N' ELSE 'S' END, found[2])))
    FROM regexp_matches(expression, '(:(\w+))', 'g') found
    LEFT JOIN operands ON placeholder = found[1]);

CREATE FUNCTION names_in(expression text) RETURNS jsonb RETURN (
    SELECT jsonb_object_agg(found[1], found[2]) FROM regexp_matches(expression, '(#(\w+))', 'g') found);

-- A page, with each item reduced to the value of one attribute.
CREATE FUNCTION brief(page jsonb, attribute text) RETURNS jsonb
RETURN jsonb_set(page, '{Items}', jsonb_path_query_array(page, format('$.Items[*].%s.*', attribute)::jsonpath));

-- A value of so many levels: maps of the one member "a", around a string.
CREATE FUNCTION nested(levels integer) RETURNS jsonb
RETURN (repeat('{"M": {"a": ', levels - 1) || '{"S": "x"}' || repeat('}}', levels - 1))::jsonb;

-- An item of exactly this size, with the string key "id".
CREATE FUNCTION item_of_size(id text, bytes integer) RETURNS jsonb
RETURN dynamo_marshal(jsonb_build_object('id', id, 'filler', repeat('x', bytes - octet_length('id' || id || 'filler'))));
\set ECHO all
