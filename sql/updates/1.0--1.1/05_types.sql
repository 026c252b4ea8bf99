
-- A regrole that reads a missing role's name as 0, with a warning: see src/features/dump/role_ref.c.  Every dumped
-- table that names a role uses this, and has the trigger sift_restored_row.
CREATE TYPE dynamo_internal.role_ref;
CREATE FUNCTION dynamo_internal.role_ref_in(cstring) RETURNS dynamo_internal.role_ref
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_role_ref_in';
CREATE FUNCTION dynamo_internal.role_ref_out(dynamo_internal.role_ref) RETURNS cstring
    LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'regroleout';
CREATE FUNCTION dynamo_internal.role_ref_receive(internal) RETURNS dynamo_internal.role_ref
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'regrolerecv';
CREATE FUNCTION dynamo_internal.role_ref_send(dynamo_internal.role_ref) RETURNS bytea
    LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'regrolesend';
CREATE TYPE dynamo_internal.role_ref (
    INPUT = dynamo_internal.role_ref_in, OUTPUT = dynamo_internal.role_ref_out,
    RECEIVE = dynamo_internal.role_ref_receive, SEND = dynamo_internal.role_ref_send,
    LIKE = pg_catalog.regrole, CATEGORY = 'N'
);
CREATE CAST (dynamo_internal.role_ref AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (dynamo_internal.role_ref AS pg_catalog.regrole) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.regrole AS dynamo_internal.role_ref) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (dynamo_internal.role_ref AS pg_catalog.oid) IS 'compare and index a role in dynamo''s catalog';
COMMENT ON CAST (dynamo_internal.role_ref AS pg_catalog.regrole) IS 'read a role from dynamo''s catalog';
COMMENT ON CAST (pg_catalog.regrole AS dynamo_internal.role_ref) IS 'store a role in dynamo''s catalog';

-- Text that prints as nothing, so that no publication or reader of the catalog gets it: see src/core/util/secret.c.
CREATE TYPE dynamo_internal.secret;
CREATE FUNCTION dynamo_internal.secret_in(cstring) RETURNS dynamo_internal.secret
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_secret_in';
CREATE FUNCTION dynamo_internal.secret_out(dynamo_internal.secret) RETURNS cstring
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_secret_out';
CREATE FUNCTION dynamo_internal.secret_receive(internal) RETURNS dynamo_internal.secret
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_secret_receive';
CREATE FUNCTION dynamo_internal.secret_send(dynamo_internal.secret) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_secret_send';
CREATE TYPE dynamo_internal.secret (
    INPUT = dynamo_internal.secret_in, OUTPUT = dynamo_internal.secret_out,
    RECEIVE = dynamo_internal.secret_receive, SEND = dynamo_internal.secret_send,
    INTERNALLENGTH = VARIABLE,
    STORAGE = main -- pg_read_all_data can read a TOAST table's bytes
);
CREATE CAST (pg_catalog.text AS dynamo_internal.secret) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (pg_catalog.text AS dynamo_internal.secret) IS 'store a secret in dynamo''s catalog';

CREATE FUNCTION dynamo_internal.is_blank(dynamo_internal.secret) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_secret_is_blank';

-- For a superuser, a copy of a row whose secrets print.  pg_dump puts a table's condition after SELECT ... FROM the
-- table, so one that starts with WHERE false UNION ALL can dump such copies.
CREATE FUNCTION dynamo_internal.disclose(catalog_row anyelement) RETURNS anyelement
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_disclose';

-- NULL unless the caller has the privileges of the subscription's role.
CREATE FUNCTION dynamo_internal.subscription_url(id text) RETURNS text
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_subscription_url';

-- A column's type cannot change while a view reads it, and users' views may depend on ours.  So ours are emptied
-- meanwhile.  dynamo_streams is put back here, and the others by the parts that define them afresh.
DO $$
DECLARE
    emptied regclass;
    streams_query text := pg_get_viewdef('@extschema@.dynamo_streams'::regclass);
BEGIN
    FOREACH emptied IN ARRAY ARRAY[
        'dynamo_internal.subscription_states', '@extschema@.dynamo_subscriptions',
        '@extschema@.dynamo_access_keys', '@extschema@.dynamo_policies',
        '@extschema@.dynamo_streams']
    LOOP
        EXECUTE (SELECT format('CREATE OR REPLACE VIEW %s AS SELECT %s', emptied, string_agg(
                     format('NULL::%s %s AS %I', format_type(atttypid, atttypmod),
                            'COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum))
                 FROM pg_attribute WHERE attrelid = emptied AND attnum > 0);
    END LOOP;

    ALTER TABLE dynamo_internal.access_keys
        ALTER role TYPE dynamo_internal.role_ref, ALTER secret TYPE dynamo_internal.secret;
    ALTER TABLE dynamo_internal.policies ALTER role TYPE dynamo_internal.role_ref;
    ALTER TABLE dynamo_internal.policy_grantors
        ALTER role TYPE dynamo_internal.role_ref, ALTER grantor TYPE dynamo_internal.role_ref;
    ALTER TABLE dynamo_internal.stream_readers ALTER role TYPE dynamo_internal.role_ref;
    ALTER TABLE dynamo_internal.subscriptions
        ALTER role TYPE dynamo_internal.role_ref, ALTER function_owner TYPE dynamo_internal.role_ref,
        ALTER url TYPE dynamo_internal.secret;

    EXECUTE 'CREATE OR REPLACE VIEW @extschema@.dynamo_streams AS ' || streams_query;
END
$$;
