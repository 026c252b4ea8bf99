
-- A view shows its keys through these, so their names are in users' dumps.
CREATE FUNCTION dynamo_internal.true_key(pk text, item jsonb) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_text_key';
CREATE FUNCTION dynamo_internal.true_key(pk bytea, item jsonb) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_binary_key';
CREATE FUNCTION dynamo_internal.unescape(sk text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_unescape';

-- src/sql/view/key_planner.c puts these in conditions.  They are leakproof, so that joins keep the index under row-level security.
CREATE FUNCTION dynamo_internal.escape(string text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_escape';
CREATE FUNCTION dynamo_internal.shorten(key text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_stored_text_key';
CREATE FUNCTION dynamo_internal.shorten(key bytea) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_stored_binary_key';

-- It puts this one in conditions on jsonb, whose operators are not leakproof.
CREATE FUNCTION dynamo_internal.escape(document jsonb) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_escape_jsonb';
