
-- Background tasks keep their errors in one table.  Only expiry may not meet its error again soon, so that is kept.
CREATE TABLE dynamo_internal.ttl_retries (
    table_name text COLLATE "C" PRIMARY KEY REFERENCES dynamo_internal.tables ON DELETE CASCADE,
    kept_until double precision NOT NULL,
    retry_at double precision NOT NULL
) USING heap;
INSERT INTO dynamo_internal.ttl_retries
    SELECT table_name, kept_until, retry_at FROM dynamo_internal.ttl_troubles WHERE retry_at <> 0;
INSERT INTO dynamo_internal.task_errors
    SELECT CASE WHEN kept_until = 0 AND retry_at <> 0 THEN 'ttl indexes' ELSE 'ttl' END,
           table_name, table_name, table_name, error, failing_since
    FROM dynamo_internal.ttl_troubles;

CREATE OR REPLACE VIEW @extschema@.dynamo_index_status WITH (security_barrier) AS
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

CREATE OR REPLACE VIEW @extschema@.dynamo_ttl_status WITH (security_barrier) AS
    SELECT t.name AS table_name, t.definition #>> '{TimeToLive,AttributeName}' AS attribute,
           dynamo_internal.shown_error(c.oid, e.error) AS error, e.failing_since,
           pg_catalog.to_timestamp(nullif(f.retry_at, 0)) AS retry_at
    FROM dynamo_internal.tables t
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    LEFT JOIN dynamo_internal.ttl_retries f ON f.table_name = t.name
    LEFT JOIN LATERAL (SELECT error, failing_since FROM dynamo_internal.task_errors
                       WHERE task IN ('ttl', 'ttl indexes') AND key = t.name ORDER BY task DESC LIMIT 1) e ON true
    WHERE t.definition ? 'TimeToLive'
      AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));

CREATE OR REPLACE VIEW @extschema@.dynamo_distributed_tables WITH (security_barrier) AS
    SELECT j.table_name, dynamo_internal.shown_error(c.oid, e.error) AS error, e.failing_since
    FROM dynamo_internal.journals j
    LEFT JOIN dynamo_internal.task_errors e ON e.task = 'journals' AND e.key = j.relation
    JOIN dynamo_internal.tables t ON t.name = j.table_name
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    WHERE NOT j.orphaned
      AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));

CREATE OR REPLACE VIEW dynamo_internal.running_workers AS
    SELECT CASE backend_type WHEN 'dynamo worker' THEN application_name ELSE backend_type END AS worker, datname
    FROM pg_stat_activity
    WHERE wait_event_type = 'Extension' OR backend_start < clock_timestamp() - interval '1 second';

CREATE OR REPLACE VIEW dynamo_internal.worker_findings (subject, status, finding, advice) AS
    SELECT 'workers', 'error', format('max_worker_processes is %s, but %s are needed', allowed, needed),
           format('Raise it to at least %s and restart. Parallel queries and other extensions need more.', needed)
    FROM dynamo_internal.workers_needed, current_setting('max_worker_processes') allowed
    WHERE allowed::integer < needed
    UNION ALL
    SELECT 'workers', 'error', format('%s is not running', worker), 'See the server''s log, and max_worker_processes.'
    FROM (SELECT 'dynamo launcher'
          WHERE NOT EXISTS (SELECT FROM dynamo_internal.running_workers WHERE worker = 'dynamo launcher')
          UNION ALL
          SELECT 'dynamo stream' FROM @extschema@.dynamo_stream_slot WHERE NOT active
          UNION ALL
          SELECT 'dynamo regions' FROM dynamo_internal.subjects
          WHERE subject = 'regions' AND NOT EXISTS (SELECT FROM dynamo_internal.running_workers
                                                    WHERE worker = 'dynamo regions' AND datname = current_database())
         ) missing (worker)
    WHERE NOT pg_is_in_recovery() AND worker NOT IN (SELECT dynamo_internal.displaced_workers())
    UNION ALL
    SELECT 'workers', 'warning', format('%s is taking turns with other work', worker),
           'Raise max_worker_processes and restart.'
    FROM dynamo_internal.displaced_workers() worker
    UNION ALL
    SELECT 'workers', 'warning', format('%s has waited %s s to start', worker, milliseconds / 1000),
           'Raise max_worker_processes and restart.'
    FROM dynamo_internal.waiting_workers() WHERE milliseconds > 5000 AND NOT pg_is_in_recovery()
    UNION ALL
    SELECT 'workers', 'error', format('%s crashed the server', worker), 'See the server''s log.  It tries again by itself.'
    FROM dynamo_internal.crashed_workers() worker
    UNION ALL
    -- The other failures have findings of their own.
    SELECT DISTINCT 'workers', 'error', format('task "%s" is failing', task COLLATE "default"),
           'See dynamo_task_errors, and the server''s log.'
    FROM dynamo_internal.task_errors
    WHERE key = '' OR task IN ('recall', 'stream upkeep') OR (task, key) IN (('regions', 'interval'), ('split', 'sizes'));

DROP TABLE dynamo_internal.ttl_troubles;
ALTER TABLE dynamo_internal.region_links DROP error;
ALTER TABLE dynamo_internal.replicas DROP error;
