-- Neither this sequence nor the next two tables are dumped: a restore builds the indexes from the items.
CREATE SEQUENCE dynamo_internal.index_ids;

-- The indexes that the queue feeds.  The one without a name has the sizes of
-- its table's item collections.
CREATE TABLE dynamo_internal.queued_indexes (
    id bigint PRIMARY KEY,
    table_name text COLLATE "C" NOT NULL,
    index_name text COLLATE "C",
    relation name NOT NULL,
    error text,                     -- these two are unused, but dumps of version 1.0 name them
    failing_since timestamptz
) USING heap;
CREATE INDEX ON dynamo_internal.queued_indexes (table_name);

-- Used directly by src/features/index/queue.c, which knows the columns' order.
CREATE TABLE dynamo_internal.index_queue (
    index_id bigint NOT NULL,
    xid xid8 NOT NULL,
    queued_at timestamptz NOT NULL,
    kind "char" NOT NULL,
    key jsonb,
    stale_pk bytea,
    stale_sk bytea,
    amount bigint NOT NULL,
    lane smallint NOT NULL          -- see src/features/index/lane.h
) USING heap WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
                   autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 1000000);
CREATE INDEX index_queue_order ON dynamo_internal.index_queue (index_id, lane, xid, queued_at);

CREATE FUNCTION dynamo_internal.wake_upkeep() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_wake_upkeep';

CREATE FUNCTION dynamo_internal.clear_queue(index_id bigint) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_clear_queue';
REVOKE ALL ON FUNCTION dynamo_internal.clear_queue FROM PUBLIC;

-- An index goes with its row, and the rows with their table's.
CREATE FUNCTION dynamo_internal.drop_queued_index() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning
AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS dynamo_internal.%I', OLD.relation);
    PERFORM dynamo_internal.clear_queue(OLD.id);
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_queued_index AFTER DELETE ON dynamo_internal.queued_indexes
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.drop_queued_index();
ALTER TABLE dynamo_internal.queued_indexes ENABLE ALWAYS TRIGGER drop_queued_index;

CREATE FUNCTION dynamo_internal.drop_table_indexes() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    DELETE FROM dynamo_internal.queued_indexes WHERE table_name = OLD.name;
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_table_indexes AFTER DELETE ON dynamo_internal.tables
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.drop_table_indexes();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER drop_table_indexes;

-- What a local index orders by, after pk.
CREATE FUNCTION dynamo_internal.local_sort_key(item jsonb, index_key text, table_key text) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_local_sort_key';

CREATE FUNCTION dynamo_internal.queue_status(index_id bigint, OUT queued bigint, OUT oldest timestamptz, OUT backfilled bigint)
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_queue_status';

CREATE VIEW dynamo_index_status WITH (security_barrier) AS
    SELECT i.table_name, i.index_name,
           CASE WHEN q.backfilled IS NULL THEN 'ACTIVE' ELSE 'CREATING' END AS status,
           q.queued,
           coalesce(pg_catalog.clock_timestamp() - q.oldest, '0') AS lag,
           q.backfilled AS backfill_items_done,
           CASE WHEN q.backfilled IS NOT NULL AND NOT dynamo_internal.is_distributed(c.oid) THEN
               (SELECT greatest(pg_catalog.sum(pg_catalog.pg_stat_get_live_tuples(p.inhrelid))::bigint, q.backfilled)
                FROM pg_catalog.pg_inherits p WHERE p.inhparent = c.oid)
           END AS backfill_items_estimate,
           dynamo_internal.shown_error(c.oid, e.error) AS error, e.failing_since
    FROM dynamo_internal.queued_indexes i
    LEFT JOIN dynamo_internal.task_errors e ON e.task = 'indexes' AND e.key = i.id::text
    JOIN dynamo_internal.tables t ON t.name = i.table_name
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace,
    dynamo_internal.queue_status(i.id) q
    WHERE pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON VIEW dynamo_index_status IS 'queue depth, lag, backfill and errors of global indexes';
GRANT SELECT ON dynamo_index_status TO PUBLIC;

CREATE FUNCTION dynamo_wait_for_indexes(table_name text, timeout interval DEFAULT NULL) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_wait_for_indexes IS 'wait until a table''s indexes hold every write committed so far';

CREATE FUNCTION dynamo_check_index(
    table_name text,
    index_name text,
    repair boolean DEFAULT false,
    OUT entries bigint,
    OUT missing bigint,
    OUT different bigint,
    OUT extra bigint
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_check_index IS 'compare a global index with its table, and perhaps repair it';
