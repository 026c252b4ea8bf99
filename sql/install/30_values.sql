CREATE FUNCTION dynamo_marshal(document jsonb, types jsonb DEFAULT '{}') RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_marshal IS 'an ordinary JSON object as a typed item; types asks for sets and binary values';

CREATE FUNCTION dynamo_unmarshal(item jsonb) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_unmarshal IS 'a typed item as an ordinary JSON object';

CREATE FUNCTION dynamo_escape(string text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_escape(text) IS 'a string in the form that items hold';

CREATE FUNCTION dynamo_unescape(stored text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_unescape(text) IS 'the true value of a string from an item';

CREATE FUNCTION dynamo_stored_key(key text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_stored_text_key';
COMMENT ON FUNCTION dynamo_stored_key(text) IS 'what the column pk holds for this partition key';

CREATE FUNCTION dynamo_stored_key(key bytea) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_stored_binary_key';
COMMENT ON FUNCTION dynamo_stored_key(bytea) IS 'what the column pk holds for this partition key';

CREATE FUNCTION dynamo_text(item jsonb, path text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_text';
COMMENT ON FUNCTION dynamo_text IS 'the string at a document path';

CREATE FUNCTION dynamo_numeric(item jsonb, path text) RETURNS numeric
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_numeric IS 'the number at a document path';

CREATE FUNCTION dynamo_bigint(item jsonb, path text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_bigint IS 'the whole number at a document path';

CREATE FUNCTION dynamo_boolean(item jsonb, path text) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_boolean IS 'the boolean at a document path';

CREATE FUNCTION dynamo_bytea(item jsonb, path text) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_bytea IS 'the binary value at a document path';

CREATE FUNCTION dynamo_timestamp(item jsonb, path text, epoch_unit text DEFAULT 'seconds') RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_timestamp IS 'the ISO 8601 string or epoch number at a document path, as a time';

CREATE FUNCTION dynamo_text_array(item jsonb, path text) RETURNS text[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_text_array';
COMMENT ON FUNCTION dynamo_text_array IS 'the set or list of strings at a document path';

CREATE FUNCTION dynamo_numeric_array(item jsonb, path text) RETURNS numeric[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_numeric_array IS 'the set or list of numbers at a document path';

CREATE FUNCTION dynamo_boolean_array(item jsonb, path text) RETURNS boolean[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_boolean_array IS 'the list of booleans at a document path';

CREATE FUNCTION dynamo_bytea_array(item jsonb, path text) RETURNS bytea[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_bytea_array IS 'the set or list of binary values at a document path';

CREATE FUNCTION dynamo_jsonb(item jsonb, path text) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_jsonb';
COMMENT ON FUNCTION dynamo_jsonb IS 'any value at a document path, as ordinary JSON';

-- These leave strings as they are stored, and so can show U+0000.  Indexes from version 1.0 call them.
CREATE FUNCTION dynamo_stored_text(item jsonb, path text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_text';
COMMENT ON FUNCTION dynamo_stored_text IS 'as dynamo_text, with U+0000 and U+0001 escaped';

CREATE FUNCTION dynamo_stored_text_array(item jsonb, path text) RETURNS text[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_text_array';
COMMENT ON FUNCTION dynamo_stored_text_array IS 'as dynamo_text_array, with U+0000 and U+0001 escaped';

CREATE FUNCTION dynamo_stored_jsonb(item jsonb, path text) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_jsonb';
COMMENT ON FUNCTION dynamo_stored_jsonb IS 'as dynamo_jsonb, with U+0000 and U+0001 escaped';

CREATE FUNCTION dynamo_type(item jsonb, path text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_type IS 'the DynamoDB type of the value at a document path';

CREATE FUNCTION dynamo_matches(
    item jsonb,
    condition text,
    expression_values jsonb DEFAULT NULL,
    expression_names jsonb DEFAULT NULL,
    plain boolean DEFAULT false
) RETURNS boolean LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_matches IS 'whether an item meets a DynamoDB condition';

