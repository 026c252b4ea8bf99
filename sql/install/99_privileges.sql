
-- With no policy, row-level security keeps out pg_read_all_data and pg_write_all_data.  The catalog holds secrets,
-- and tells the workers whose role to take.
DO $$
DECLARE
    member pg_catalog.regclass;
BEGIN
    FOR member IN
        SELECT c.oid FROM pg_catalog.pg_class c, pg_catalog.pg_depend d
        WHERE c.relnamespace OPERATOR(pg_catalog.=) 'dynamo_internal'::pg_catalog.regnamespace
          AND c.relkind OPERATOR(pg_catalog.=) 'r' AND NOT c.relrowsecurity
          AND d.classid OPERATOR(pg_catalog.=) c.tableoid AND d.objid OPERATOR(pg_catalog.=) c.oid
          AND d.deptype OPERATOR(pg_catalog.=) 'e' -- which leaves out the partitions of users' tables
    LOOP
        EXECUTE pg_catalog.format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', member);
    END LOOP;
END
$$;

-- This script runs with its target schema on the path, where somebody's function or operator can be a closer match than
-- PostgreSQL's.  A view or function that was bound to one would run it for every caller, superusers too.
CREATE FUNCTION dynamo_internal.refuse_foreign_code() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    foreign_code text;
BEGIN
    WITH RECURSIVE ours (classid, objid) AS (
        SELECT tableoid, oid FROM pg_extension WHERE extname = 'dynamo'
        UNION
        SELECT d.classid, d.objid
        FROM pg_depend d JOIN ours ON (d.refclassid, d.refobjid) = (ours.classid, ours.objid)
        WHERE d.deptype IN ('e', 'i', 'a')
    )
    SELECT string_agg(DISTINCT used.type || ' ' || used.identity, ', ') INTO foreign_code
    FROM ours JOIN pg_depend d USING (classid, objid), pg_identify_object(d.refclassid, d.refobjid, 0) used
    WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass) AND used.schema <> 'pg_catalog'
      AND (d.refclassid, d.refobjid) NOT IN (TABLE ours);

    IF foreign_code IS NOT NULL THEN
        RAISE EXCEPTION 'dynamo would use % in place of PostgreSQL''s own', foreign_code
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Move that out of the schema, or choose another with CREATE EXTENSION dynamo SCHEMA.';
    END IF;
END
$$;
SELECT dynamo_internal.refuse_foreign_code();
DROP FUNCTION dynamo_internal.refuse_foreign_code();
