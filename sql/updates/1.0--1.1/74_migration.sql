
CREATE FUNCTION @extschema@.dynamo_abandon_migration(table_name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_abandon_migration(text) IS 'give up a migration, and let its table be written as it is';

CREATE FUNCTION @extschema@.dynamo_reverse_changes(job_id bigint) RETURNS TABLE (command text, request text)
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_reverse_changes(bigint) IS 'list the writes that would bring a migration''s source up to date';

-- Digests of the source's keys that a cut-over's comparison has passed, so that it outlasts a restart.
CREATE TABLE dynamo_internal.compared_keys (
    job_id bigint REFERENCES dynamo_internal.jobs ON DELETE CASCADE,
    batch bigint,
    digests bytea NOT NULL,
    PRIMARY KEY (job_id, batch)
) USING heap;
ALTER TABLE dynamo_internal.compared_keys ENABLE ROW LEVEL SECURITY;

-- A table whose job has failed or was cancelled may be in use by now.  It refuses writes only if that job is resumed.
CREATE FUNCTION dynamo_internal.guard_running_migration(table_name text, table_id text) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_guard_running_migration';
SELECT dynamo_internal.guard_running_migration(table_name, request ->> 'table_id')
FROM dynamo_internal.jobs WHERE kind = 'migrate' AND status = 'RUNNING';
DROP FUNCTION dynamo_internal.guard_running_migration;
