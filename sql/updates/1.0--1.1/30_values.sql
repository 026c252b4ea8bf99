
CREATE FUNCTION @extschema@.dynamo_escape(string text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_escape(text) IS 'a string in the form that items hold';

CREATE FUNCTION @extschema@.dynamo_unescape(stored text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_unescape(text) IS 'the true value of a string from an item';

-- Users' indexes, generated columns, constraints and policies hold on to these three functions, whose results must
-- therefore stay as they are.  They get other names, and new functions take theirs.
ALTER FUNCTION @extschema@.dynamo_text(jsonb, text) RENAME TO dynamo_stored_text;
COMMENT ON FUNCTION @extschema@.dynamo_stored_text(jsonb, text) IS 'as dynamo_text, with U+0000 and U+0001 escaped';
CREATE FUNCTION @extschema@.dynamo_text(item jsonb, path text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_text';
COMMENT ON FUNCTION @extschema@.dynamo_text(jsonb, text) IS 'the string at a document path';

ALTER FUNCTION @extschema@.dynamo_text_array(jsonb, text) RENAME TO dynamo_stored_text_array;
COMMENT ON FUNCTION @extschema@.dynamo_stored_text_array(jsonb, text) IS 'as dynamo_text_array, with U+0000 and U+0001 escaped';
CREATE FUNCTION @extschema@.dynamo_text_array(item jsonb, path text) RETURNS text[]
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_text_array';
COMMENT ON FUNCTION @extschema@.dynamo_text_array(jsonb, text) IS 'the set or list of strings at a document path';

ALTER FUNCTION @extschema@.dynamo_jsonb(jsonb, text) RENAME TO dynamo_stored_jsonb;
COMMENT ON FUNCTION @extschema@.dynamo_stored_jsonb(jsonb, text) IS 'as dynamo_jsonb, with U+0000 and U+0001 escaped';
CREATE FUNCTION @extschema@.dynamo_jsonb(item jsonb, path text) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_true_jsonb';
COMMENT ON FUNCTION @extschema@.dynamo_jsonb(jsonb, text) IS 'any value at a document path, as ordinary JSON';

DO $$
DECLARE
    accessor record;
    grant_made record;
    index_name regclass;
BEGIN
    FOR accessor IN
        SELECT stored.oid AS old, fresh.oid::regprocedure AS new, stored.proacl AS wanted,
               stored.proowner AS old_owner
        FROM pg_extension e
        JOIN pg_proc fresh ON fresh.pronamespace = e.extnamespace AND fresh.prolang = (SELECT oid FROM pg_language WHERE lanname = 'c')
        JOIN pg_proc stored ON (stored.pronamespace, stored.proargtypes) = (fresh.pronamespace, fresh.proargtypes)
                           AND stored.proname = replace(fresh.proname, 'dynamo_', 'dynamo_stored_')
        WHERE e.extname = 'dynamo' AND fresh.prosrc IN ('dynamo_true_text', 'dynamo_true_text_array', 'dynamo_true_jsonb')
    LOOP
        -- Users' grants and revocations go with the name.  They are not the extension's own, so a dump must keep them.
        IF accessor.wanted IS NOT NULL THEN
            EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', accessor.new);
            FOR grant_made IN SELECT * FROM aclexplode(accessor.wanted) WHERE grantee <> accessor.old_owner LOOP
                EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s %s', accessor.new,
                               CASE grant_made.grantee WHEN 0 THEN 'PUBLIC' ELSE grant_made.grantee::regrole::text END,
                               CASE WHEN grant_made.is_grantable THEN 'WITH GRANT OPTION' END);
            END LOOP;
            DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass, accessor.new::oid);
        END IF;

        FOR index_name IN
            SELECT DISTINCT c.oid FROM pg_depend d JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
            WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, accessor.old) AND c.relkind IN ('i', 'I') AND NOT c.relispartition
        LOOP
            RAISE WARNING 'index % holds the results of %', index_name, accessor.old::regprocedure
                USING HINT = format('Create it again with %s, so that it serves every query that calls that. '
                                    'dynamo_check() gives the commands.', accessor.new);
        END LOOP;
    END LOOP;
END
$$;

-- A function whose body is text finds the new accessors by name, so an index on it lacks their results for escaped strings.
DO $$
DECLARE
    index_name regclass;
BEGIN
    FOR index_name IN
        WITH RECURSIVE calls (index_id, function_id) AS (
            SELECT c.oid, d.refobjid FROM pg_depend d JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
            WHERE d.refclassid = 'pg_proc'::regclass AND c.relkind IN ('i', 'I') AND NOT c.relispartition
            UNION
            SELECT index_id, callee
            FROM calls JOIN pg_proc caller ON caller.oid = function_id, LATERAL (
                SELECT refobjid FROM pg_depend WHERE (classid, objid, refclassid) = (caller.tableoid, caller.oid, caller.tableoid)
                UNION
                SELECT oid FROM pg_proc
                WHERE caller.probin IS NULL
                  AND proname = ANY (regexp_split_to_array(caller.prosrc || ' ' || lower(caller.prosrc), '[^\w$]+')::name[])
            ) c (callee))
        SELECT DISTINCT index_id FROM calls JOIN pg_proc p ON p.oid = function_id
        WHERE p.prosrc IN ('dynamo_true_text', 'dynamo_true_text_array', 'dynamo_true_jsonb')
    LOOP
        RAISE WARNING 'index % calls an accessor through a function, whose results change for strings with U+0000 or U+0001', index_name
            USING HINT = 'If the table has such strings, REINDEX the index. For U+0000, first make the function call '
                         'dynamo_stored_text, dynamo_stored_text_array or dynamo_stored_jsonb.';
    END LOOP;
END
$$;
