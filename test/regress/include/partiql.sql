\set ECHO none
-- Shorthand for the PartiQL tests, after prelude.sql.
CREATE FUNCTION run(statement text, parameters jsonb DEFAULT NULL) RETURNS jsonb
RETURN (SELECT coalesce(jsonb_agg(item), '[]') FROM dynamo_execute_statement(statement, parameters, plain => true) item);

CREATE FUNCTION execute(statement text, request jsonb DEFAULT '{}') RETURNS jsonb
RETURN dynamo_call('ExecuteStatement', jsonb_build_object('Statement', statement) || request);

CREATE FUNCTION statements(texts text[], members jsonb DEFAULT '{}') RETURNS jsonb
RETURN (SELECT jsonb_agg(jsonb_build_object('Statement', statement) || members) FROM unnest(texts) statement);
\set ECHO all
