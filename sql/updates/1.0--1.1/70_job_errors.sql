
-- An error can quote an item of the table or of the job's source.
CREATE OR REPLACE VIEW @extschema@.dynamo_jobs WITH (security_barrier) AS
    SELECT job_id, kind, table_name, status, items, skipped,
           CASE WHEN status = 'COMPLETED' THEN 100.0
                ELSE pg_catalog.round(100.0 * bytes / nullif(total_bytes, 0), 1) END AS percent_done,
           (items / nullif(extract(epoch FROM coalesce(finished_at, pg_catalog.clock_timestamp()) - started_at), 0))::bigint
               AS items_per_second,
           coalesce(finished_at, pg_catalog.clock_timestamp())
               - pg_catalog.to_timestamp((details ->> 'synced_to_ms')::float8 / 1000) AS lag,
           CASE WHEN error IS NULL OR pg_catalog.pg_has_role(role, 'USAGE') THEN error
                ELSE 'withheld from all but the job''s role' END AS error,
           details, request, role::pg_catalog.regrole, background, pid, started_at, finished_at
    FROM (SELECT id AS job_id, coalesce(j.kind, w.kind) AS kind, coalesce(j.table_name, w.table_name) AS table_name,
                 coalesce(j.status, 'RUNNING') AS status, coalesce(j.role, w.role) AS role,
                 coalesce(j.background, false) AS background, coalesce(j.started_at, w.started_at) AS started_at,
                 coalesce(w.items, j.items) AS items, coalesce(w.skipped, j.skipped) AS skipped,
                 coalesce(w.bytes, j.bytes) AS bytes, coalesce(w.total_bytes, j.total_bytes) AS total_bytes,
                 j.error, j.details, j.request, j.finished_at, w.pid
          FROM dynamo_internal.jobs j FULL JOIN dynamo_internal.jobs_at_work() w USING (id)) job
    WHERE pg_catalog.pg_has_role(role, 'USAGE') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
