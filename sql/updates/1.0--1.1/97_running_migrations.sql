
-- This changes tables' definitions through the library, so it follows the parts that the library needs for that.
-- A table whose job has failed or was cancelled may be in use by now.  It refuses writes only if that job is resumed.
CREATE FUNCTION dynamo_internal.guard_running_migration(table_name text, table_id text) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_guard_running_migration';
SELECT dynamo_internal.guard_running_migration(table_name, request ->> 'table_id')
FROM dynamo_internal.jobs WHERE kind = 'migrate' AND status = 'RUNNING';
DROP FUNCTION dynamo_internal.guard_running_migration;
