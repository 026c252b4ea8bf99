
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
