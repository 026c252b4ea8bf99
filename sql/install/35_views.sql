-- An item's paths and their types: see src/sql/view/discovery.c.
CREATE FUNCTION dynamo_internal.shape(item jsonb, max_depth integer) RETURNS text[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20 AS 'MODULE_PATHNAME', 'dynamo_shape';

CREATE FUNCTION dynamo_attributes(
    table_name text,
    entity_attribute text DEFAULT NULL,
    max_depth integer DEFAULT NULL,
    sample_percent double precision DEFAULT NULL
) RETURNS TABLE (entity text, path text, type text, items bigint, frequency double precision)
    LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_attributes IS 'every attribute of a table''s items, with its types and frequency';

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

CREATE FUNCTION dynamo_create_view(
    table_name text,
    view_name text,
    columns jsonb DEFAULT NULL,
    entity_attribute text DEFAULT NULL,
    entity text DEFAULT NULL,
    filter text DEFAULT NULL,
    expression_values jsonb DEFAULT NULL,
    expression_names jsonb DEFAULT NULL,
    sample_percent double precision DEFAULT NULL,
    view_schema text DEFAULT NULL,
    plain boolean DEFAULT false
) RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_create_view IS 'create a view of a table, with a typed column for each attribute';

