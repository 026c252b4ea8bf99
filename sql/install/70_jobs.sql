
-- Not dumped: a restored database must not take up another server's jobs.
CREATE TABLE dynamo_internal.jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    table_name text COLLATE "C" NOT NULL,
    role oid NOT NULL,
    background boolean NOT NULL,
    request jsonb NOT NULL,
    status text NOT NULL DEFAULT 'RUNNING',
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    error text,
    error_code integer,
    attempts bigint NOT NULL DEFAULT 0,
    checkpoint jsonb NOT NULL DEFAULT '{}',
    details jsonb NOT NULL DEFAULT '{}',
    items bigint NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    total_bytes bigint NOT NULL DEFAULT 0,
    settings dynamo_internal.secret -- until it completes: see src/core/task/kept_settings.c
) USING heap;
CREATE INDEX ON dynamo_internal.jobs (finished_at);

CREATE TABLE dynamo_internal.skipped_items (
    job_id bigint NOT NULL REFERENCES dynamo_internal.jobs ON DELETE CASCADE,
    file text NOT NULL,
    line bigint,
    cause text NOT NULL
) USING heap;
CREATE INDEX ON dynamo_internal.skipped_items (job_id);

CREATE FUNCTION dynamo_internal.jobs_at_work(
    OUT id bigint, OUT pid integer, OUT kind text, OUT table_name text, OUT role oid, OUT started_at timestamptz,
    OUT items bigint, OUT skipped bigint, OUT bytes bigint, OUT total_bytes bigint
) RETURNS SETOF record LANGUAGE c ROWS 2 AS 'MODULE_PATHNAME', 'dynamo_jobs_at_work';

-- An error can quote an item of the table or of the job's source.
CREATE VIEW dynamo_jobs WITH (security_barrier) AS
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
COMMENT ON VIEW dynamo_jobs IS 'progress, rate and errors of imports and other long jobs';

CREATE VIEW dynamo_skipped_items WITH (security_barrier) AS
    SELECT s.* FROM dynamo_internal.skipped_items s JOIN dynamo_internal.jobs j ON j.id = s.job_id
    WHERE pg_catalog.pg_has_role(j.role, 'USAGE');
COMMENT ON VIEW dynamo_skipped_items IS 'the bad items that jobs have left out';
GRANT SELECT ON dynamo_jobs, dynamo_skipped_items TO PUBLIC;

CREATE TYPE dynamo_job_result AS (job_id bigint, status text, items bigint, skipped bigint, details jsonb);
COMMENT ON TYPE dynamo_job_result IS 'the status and counts of an import, export or other long job';

CREATE FUNCTION dynamo_wait_for_job(job_id bigint) RETURNS dynamo_job_result
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_wait_for_job IS 'wait until a job ends; raise its error if it fails';

CREATE FUNCTION dynamo_cancel_job(job_id bigint) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_cancel_job IS 'stop a job';

CREATE FUNCTION dynamo_resume_job(job_id bigint) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_resume_job IS 'take up a failed or cancelled job from its checkpoint';
