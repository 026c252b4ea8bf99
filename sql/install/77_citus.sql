
-- The journals of distributed tables: see src/features/citus/journal.h.
CREATE TABLE dynamo_internal.journals (
    relation name PRIMARY KEY,
    table_name text COLLATE "C" NOT NULL,
    table_id text COLLATE "C" NOT NULL,
    orphaned boolean NOT NULL DEFAULT false,
    error text,                     -- these two are unused, but dumps of version 1.0 name them
    failing_since timestamptz
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.journals', '');

CREATE TRIGGER wake_upkeep AFTER INSERT OR UPDATE OF orphaned ON dynamo_internal.journals
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.wake_upkeep();
ALTER TABLE dynamo_internal.journals ENABLE ALWAYS TRIGGER wake_upkeep;

-- A journal is registered after it is distributed, unless a dump is being restored.
CREATE TRIGGER note_restore AFTER INSERT ON dynamo_internal.journals
    FOR EACH ROW WHEN (dynamo_internal.is_distributed(
        pg_catalog.to_regclass(pg_catalog.format('dynamo_internal.%I', NEW.relation))) IS NOT TRUE)
    EXECUTE FUNCTION dynamo_internal.note_restore();
ALTER TABLE dynamo_internal.journals ENABLE ALWAYS TRIGGER note_restore;

CREATE FUNCTION dynamo_internal.orphan_journal() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    UPDATE dynamo_internal.journals SET orphaned = true WHERE table_id = OLD.definition ->> 'TableId';
    RETURN NULL;
END
$$;
CREATE TRIGGER orphan_journal AFTER DELETE ON dynamo_internal.tables
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.orphan_journal();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER orphan_journal;

CREATE FUNCTION dynamo_distribute_table(
    table_name text,
    shard_count integer DEFAULT NULL,
    colocate_with regclass DEFAULT NULL
) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_distribute_table IS 'spread a table and its global indexes over the Citus cluster';

-- Citus copies the rows as a superuser, and so runs the owner's constraints as one.
REVOKE ALL ON FUNCTION dynamo_distribute_table FROM PUBLIC;

CREATE VIEW dynamo_distributed_tables WITH (security_barrier) AS
    SELECT j.table_name, dynamo_internal.shown_error(c.oid, e.error) AS error, e.failing_since
    FROM dynamo_internal.journals j
    LEFT JOIN dynamo_internal.task_errors e ON e.task = 'journals' AND e.key = j.relation
    JOIN dynamo_internal.tables t ON t.name = j.table_name
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    WHERE NOT j.orphaned
      AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW dynamo_distributed_tables IS 'distributed tables, and what keeps their changes from being collected';
GRANT SELECT ON dynamo_distributed_tables TO PUBLIC;

-- For src/core/store/estimate.c.  Neither opens a toasted item.
CREATE FUNCTION dynamo_internal.whole_size(item jsonb) RETURNS integer
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_whole_size';
CREATE FUNCTION dynamo_internal.size_on_page(item jsonb) RETURNS integer
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_size_on_page';
