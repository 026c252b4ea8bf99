-- Not dumped: a token lasts ten minutes.  src/core/store/token.c knows the columns' order.
CREATE TABLE dynamo_internal.request_tokens (
    id bytea PRIMARY KEY,
    role oid NOT NULL,
    request bytea NOT NULL,
    expires_at timestamptz NOT NULL
) USING heap;
CREATE INDEX request_tokens_expiry ON dynamo_internal.request_tokens (role, expires_at);

CREATE FUNCTION dynamo_transact_write_items(
    actions jsonb,
    client_request_token text DEFAULT NULL,
    plain boolean DEFAULT false
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_transact_write_items IS 'put, update, delete and check items, all or none';

CREATE FUNCTION dynamo_transact_get_items(
    actions jsonb,
    plain boolean DEFAULT false
) RETURNS SETOF jsonb LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_transact_get_items IS 'items as of one moment: a row for each action, NULL if absent';

