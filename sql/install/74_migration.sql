CREATE FUNCTION dynamo_migrate(
    table_name text,
    server text,
    source_table text DEFAULT NULL,
    segments integer DEFAULT 4,
    max_read_units integer DEFAULT 1000,
    follow boolean DEFAULT true
) RETURNS dynamo_job_result LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_migrate IS 'copy a live table from another DynamoDB, and follow it until cut-over';

CREATE FUNCTION dynamo_cut_over(job_id bigint, quiet_seconds integer DEFAULT 10) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_cut_over IS 'let a migration end, once it has every change';

CREATE FUNCTION dynamo_compare(
    table_name text,
    server text,
    source_table text DEFAULT NULL,
    segments integer DEFAULT 4,
    max_read_units integer DEFAULT 1000
) RETURNS TABLE (key jsonb, difference text, source_item jsonb, local_item jsonb)
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_compare IS 'list the items in which a table and a remote one differ';

CREATE FUNCTION dynamo_abandon_migration(table_name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_abandon_migration(text) IS 'give up a migration, and let its table be written as it is';

CREATE FUNCTION dynamo_reverse_changes(job_id bigint) RETURNS TABLE (command text, request text)
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_reverse_changes(bigint) IS 'list the writes that would bring a migration''s source up to date';

-- Digests of the source's keys that a cut-over's comparison has passed, so that it outlasts a restart.
CREATE TABLE dynamo_internal.compared_keys (
    job_id bigint REFERENCES dynamo_internal.jobs ON DELETE CASCADE,
    batch bigint,
    digests bytea NOT NULL,
    PRIMARY KEY (job_id, batch)
) USING heap;
