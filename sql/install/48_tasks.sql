
-- The latest error of each piece of background work that is failing: see src/core/task/failure.c.  Not dumped.
CREATE TABLE dynamo_internal.task_errors (
    task text COLLATE "C",
    key text COLLATE "C",           -- empty for the task as a whole
    subject text NOT NULL,
    table_name text COLLATE "C" REFERENCES dynamo_internal.tables ON DELETE CASCADE,
    error text NOT NULL,
    failing_since timestamptz NOT NULL,
    PRIMARY KEY (task, key)
) USING heap;

-- An error that is not a table's can quote anything that its job or subscription could read.
CREATE VIEW dynamo_task_errors WITH (security_barrier) AS
    SELECT e.task, nullif(e.subject, '') AS subject,
           CASE WHEN c.oid IS NOT NULL THEN dynamo_internal.shown_error(c.oid, e.error)
                WHEN (SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user) THEN e.error
                ELSE 'withheld from all but superusers' END AS error,
           e.failing_since
    FROM dynamo_internal.task_errors e
    LEFT JOIN dynamo_internal.tables t ON t.name = e.table_name
    LEFT JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    WHERE pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON VIEW dynamo_task_errors IS 'background work that is failing, and why';
GRANT SELECT ON dynamo_task_errors TO PUBLIC;

CREATE FUNCTION dynamo_internal.crashed_workers() RETURNS SETOF text
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'dynamo_crashed_workers';
CREATE FUNCTION dynamo_internal.displaced_workers() RETURNS SETOF text
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'dynamo_displaced_workers';
REVOKE ALL ON FUNCTION dynamo_internal.crashed_workers, dynamo_internal.displaced_workers FROM PUBLIC;
GRANT EXECUTE ON FUNCTION dynamo_internal.crashed_workers, dynamo_internal.displaced_workers TO pg_monitor;
