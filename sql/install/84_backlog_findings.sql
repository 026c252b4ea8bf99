
-- Tables whose writers are being slowed: see src/features/stream/backlog.c.
CREATE FUNCTION dynamo_internal.stream_backlog_is_full(relid oid) RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_stream_backlog_is_full';
REVOKE ALL ON FUNCTION dynamo_internal.stream_backlog_is_full FROM PUBLIC;
GRANT EXECUTE ON FUNCTION dynamo_internal.stream_backlog_is_full TO pg_monitor;

CREATE VIEW dynamo_internal.backlog_findings (subject, status, finding, advice) AS
    SELECT 'streams', 'warning',
           format('writes to table %s are being slowed, because its stream is behind', table_name COLLATE "default"),
           'See that the stream worker runs. If it does, write less, or raise dynamo.stream_max_backlog for bursts.'
    -- Without the subquery, pg_write_all_data could delete streams through this view.
    FROM (SELECT DISTINCT table_name, relid FROM dynamo_internal.streams WHERE state = 'o') s
    WHERE dynamo_internal.stream_backlog_is_full(relid)
    UNION ALL
    SELECT DISTINCT 'indexes', 'warning',
           format('writes to table %s are being held back, because its indexes have too much queued', table_name COLLATE "default"),
           'Mend the error in dynamo_index_status, if there is one, or raise dynamo.index_max_queue.'
    FROM dynamo_index_status
    WHERE queued >= nullif(current_setting('dynamo.index_max_queue')::bigint, 0);
