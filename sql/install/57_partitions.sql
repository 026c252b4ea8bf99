-- The partitions that are yet to split: see src/features/partition/split.c.  Not dumped.
CREATE TABLE dynamo_internal.splits (
    partition oid PRIMARY KEY,
    table_name text COLLATE "C" NOT NULL,
    index_id bigint NOT NULL,       -- 0 for the table itself
    goal integer NOT NULL,          -- the modulus that its descendants are to reach
    reason text,
    retry_at timestamptz NOT NULL DEFAULT '-infinity',

    -- While it has halves.
    fingerprint text,
    started_at timestamptz,
    blocks bigint NOT NULL DEFAULT 0,
    blocks_copied bigint NOT NULL DEFAULT 0,
    copied_by bigint NOT NULL DEFAULT 0 -- the transaction that finished the copy
) USING heap;

CREATE FUNCTION dynamo_internal.mirror() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_mirror';

-- All that the halves take from a partition at the start.  If this changes, they are of no use.
CREATE FUNCTION dynamo_internal.split_fingerprint(source oid) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN (
        SELECT ROW(relfilenode, relowner, reloptions,
            (SELECT t.reloptions FROM pg_class t WHERE t.oid = c.reltoastrelid),
            ARRAY(SELECT ROW(attname, atttypid, atttypmod, attcollation, attnotnull, attgenerated, attstorage,
                             attcompression)
                  FROM pg_attribute WHERE attrelid = source AND attnum > 0 ORDER BY attnum),
            ARRAY(SELECT oid FROM pg_attrdef WHERE adrelid = source ORDER BY 1),
            ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = source AND indisvalid ORDER BY 1),
            ARRAY(SELECT oid FROM pg_trigger
                  WHERE tgrelid = source AND tgfoid = 'dynamo_internal.mirror'::regproc AND tgenabled = 'A'))::text
        FROM pg_class c WHERE oid = source);
END
$$;

-- What the halves take from it at the swap, before and after they are attached.
CREATE FUNCTION dynamo_internal.split_preparations(source oid, half text) RETURNS SETOF text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', half, conname, pg_get_constraintdef(oid))
    FROM pg_constraint c
    WHERE conrelid = source AND contype = 'f'
      AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = c.conparentid AND p.conrelid = source)
    UNION ALL
    SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', half, CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END)
    FROM pg_class WHERE oid = source AND relreplident IN ('f', 'n')
    UNION ALL
    SELECT format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', half) FROM pg_class WHERE oid = source AND NOT relrowsecurity
    UNION ALL
    SELECT format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', half) FROM pg_class WHERE oid = source AND relforcerowsecurity
    UNION ALL
    SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, half,
                  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                  CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (SELECT relacl, '' FROM pg_class WHERE oid = source
          UNION ALL
          SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = source AND NOT attisdropped
         ) AS lists (acl, columns), aclexplode(acl)
    WHERE grantee <> (SELECT relowner FROM pg_class WHERE oid = source)
$$;

CREATE FUNCTION dynamo_internal.split_finishes(source oid, half text) RETURNS SETOF text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('ALTER TABLE %s %s TRIGGER %I', half,
                  CASE t.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA'
                                   ELSE 'ENABLE' END, t.tgname)
    FROM pg_trigger t JOIN pg_trigger parent ON parent.oid = t.tgparentid
    WHERE t.tgrelid = source AND NOT t.tgisinternal AND t.tgenabled <> parent.tgenabled
$$;

-- Why a partition cannot split.
CREATE FUNCTION dynamo_internal.split_obstacles(source oid) RETURNS SETOF text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('foreign key %I of %s points at the table', conname, conrelid::regclass)
    FROM pg_constraint JOIN pg_inherits ON confrelid = inhparent
    WHERE inhrelid = source AND conparentid = 0
    UNION ALL
    SELECT format('publication %I publishes the partition under its own name', pubname)
    FROM pg_publication, pg_get_publication_tables(pubname::text) published
    WHERE published.relid = source
    UNION ALL
    SELECT format('index %s is not valid', indexrelid::regclass)
    FROM pg_index JOIN pg_inherits ON indrelid = inhparent
    WHERE inhrelid = source AND NOT indisvalid
    UNION ALL
    SELECT format('constraint %I is not valid', conname)
    FROM pg_constraint WHERE conrelid = source AND contype = 'n' AND NOT convalidated
    UNION ALL
    SELECT 'the partition''s replica identity is an index' FROM pg_class WHERE oid = source AND relreplident = 'i'
    UNION ALL
    SELECT format('%s depends on the partition', pg_describe_object(classid, objid, objsubid))
    FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = source
      AND NOT CASE classid
          WHEN 'pg_class'::regclass THEN
              objid = source OR (SELECT relkind IN ('i', 't') OR relrewrite = source FROM pg_class WHERE oid = objid)
          WHEN 'pg_constraint'::regclass THEN (SELECT conrelid = source FROM pg_constraint WHERE oid = objid)
          WHEN 'pg_trigger'::regclass THEN (SELECT tgisinternal OR tgparentid <> 0 FROM pg_trigger WHERE oid = objid)
          ELSE classid IN ('pg_type'::regclass, 'pg_attrdef'::regclass) END
$$;

-- Why the swap must wait.  pg_dump lists tables before it locks them, and a predicate lock would go with the partition.
CREATE FUNCTION dynamo_internal.split_delays(source oid) RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    here oid := (SELECT oid FROM pg_database WHERE datname = current_database());
BEGIN
    PERFORM pg_stat_clear_snapshot();
    RETURN QUERY
        SELECT 'waiting for pg_dump' FROM pg_stat_get_activity(NULL) WHERE datid = here AND application_name = 'pg_dump'
        UNION ALL
        SELECT 'waiting for serializable transactions' FROM pg_locks
        WHERE mode = 'SIReadLock' AND database = here
          AND (relation = source OR relation IN (SELECT indexrelid FROM pg_index WHERE indrelid = source));
END
$$;

REVOKE ALL ON FUNCTION dynamo_internal.mirror, dynamo_internal.split_fingerprint, dynamo_internal.split_preparations,
    dynamo_internal.split_finishes, dynamo_internal.split_obstacles, dynamo_internal.split_delays FROM PUBLIC;

CREATE FUNCTION dynamo_split_table(
    table_name text,
    partitions integer DEFAULT NULL,
    index_name text DEFAULT NULL
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_split_table IS 'have the partitions of a table or global index split in the background';

CREATE VIEW dynamo_splits WITH (security_barrier) AS
    SELECT s.table_name, i.index_name, p.oid::pg_catalog.regclass AS partition, s.goal,
           CASE WHEN s.retry_at > '-infinity' THEN 'blocked'
                WHEN s.fingerprint IS NULL THEN 'queued'
                WHEN s.copied_by = 0 THEN 'copying'
                ELSE 'copied' END AS state,
           s.blocks, s.blocks_copied, s.started_at,
           CASE WHEN s.retry_at > '-infinity' THEN dynamo_internal.shown_error(c.oid, s.reason) ELSE s.reason END AS reason,
           nullif(s.retry_at, '-infinity') AS retry_at
    FROM dynamo_internal.splits s
    JOIN pg_catalog.pg_class p ON p.oid = s.partition
    JOIN dynamo_internal.tables t ON t.name = s.table_name
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    LEFT JOIN dynamo_internal.queued_indexes i ON i.id = s.index_id
    WHERE pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON VIEW dynamo_splits IS 'partitions that are yet to split, their progress, and what holds them up';
GRANT SELECT ON dynamo_splits TO PUBLIC;
