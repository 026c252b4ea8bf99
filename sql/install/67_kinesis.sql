
-- A table's latest Kinesis destination: see src/features/kinesis/README.md.  It is not dumped, so that a restored
-- copy sends nothing by itself.
CREATE TABLE dynamo_internal.kinesis_destinations (
    id text COLLATE "C" PRIMARY KEY DEFAULT pg_catalog.gen_random_uuid(),
    table_name text COLLATE "C" NOT NULL,
    table_id text COLLATE "C" NOT NULL,
    stream_arn text NOT NULL,
    time_precision text,
    stream bigint NOT NULL, -- the private stream
    checkpoint bigint NOT NULL DEFAULT 0,
    disabled boolean NOT NULL DEFAULT false,
    role oid NOT NULL,
    had_login boolean NOT NULL, -- these three are as in access_keys
    creator oid,
    creator_had_login boolean,
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    failed_at timestamptz,
    retry_at timestamptz,
    delivered_at timestamptz,
    oversized bigint NOT NULL DEFAULT 0,
    UNIQUE (table_name, table_id)
) USING heap;
ALTER TABLE dynamo_internal.kinesis_destinations ENABLE ROW LEVEL SECURITY;

-- A destination goes with its stream, unless it has a gap to show.
CREATE FUNCTION dynamo_internal.drop_ended_destination() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    DELETE FROM dynamo_internal.kinesis_destinations d
    WHERE stream = OLD.id AND checkpoint >= OLD.last
      AND (disabled OR NOT EXISTS (SELECT FROM dynamo_internal.tables t
                                   WHERE t.name = d.table_name AND t.definition ->> 'TableId' = d.table_id));
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_ended_destination AFTER DELETE ON dynamo_internal.streams
    FOR EACH ROW WHEN (OLD.is_private AND OLD.state = 'e') EXECUTE FUNCTION dynamo_internal.drop_ended_destination();
ALTER TABLE dynamo_internal.streams ENABLE ALWAYS TRIGGER drop_ended_destination;

-- A view calls functions as its reader.  A destination's id cannot be guessed.
CREATE FUNCTION dynamo_internal.kinesis_backlog(id text, OUT records bigint, OUT oldest timestamptz)
    LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT b.records, b.oldest
    FROM dynamo_internal.kinesis_destinations d, dynamo_internal.stream_backlog(d.stream, d.checkpoint) b
    WHERE d.id = $1
$$;

-- Worked out afresh, so that a break shows even where no worker can run.  A restored table keeps its id, and its
-- definition still names the Kinesis stream.
CREATE VIEW dynamo_internal.kinesis_states AS
    WITH tables AS NOT MATERIALIZED (
        SELECT t.name AS table_name, t.definition ->> 'TableId' COLLATE "C" AS table_id,
               t.definition #>> '{KinesisDestination, StreamArn}' AS arn, c.relowner
        FROM dynamo_internal.tables t
        JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace)
    SELECT d.id, d.table_name, d.table_id, d.stream_arn, d.time_precision, d.role, d.creator, d.stream, d.checkpoint,
           d.failures, d.last_error, d.failed_at, d.retry_at, d.delivered_at, d.oversized, backlog.records, backlog.oldest,
           s.state = 'o' IS TRUE AS is_open,
           (s.state = 'e' AND d.checkpoint >= s.last) IS TRUE AS has_ended,
           CASE WHEN s.id IS NULL THEN 'changes were lost, and the rest have expired'
                WHEN d.checkpoint < s.trimmed THEN 'changes expired before they were sent'
                WHEN d.checkpoint < s.last THEN NULL
                WHEN s.state = 'b' THEN 'its stream broke, and changes were lost'
                WHEN s.state = 'e' AND t.table_name IS NOT NULL AND (NOT d.disabled OR t.arn IS NOT NULL)
                THEN 'the table was restored from a dump'
           END AS break,
           dynamo_internal.lockout(d.role, d.had_login, d.creator, d.creator_had_login) AS lockout,
           coalesce(t.relowner, s.last_owner) AS table_owner,
           t.table_name IS NULL AS table_is_deleted
    FROM dynamo_internal.kinesis_destinations d
    LEFT JOIN dynamo_internal.streams s ON s.id = d.stream
    LEFT JOIN tables t ON t.table_name = d.table_name AND t.table_id = d.table_id,
    LATERAL dynamo_internal.kinesis_backlog(d.id) backlog
    UNION ALL
    SELECT NULL, table_name, table_id, arn, NULL, NULL, NULL, 0, 0, 0, NULL, NULL, NULL, NULL, 0, NULL, NULL, false, false,
           'the table was restored from a dump', NULL, relowner, false
    FROM tables t
    WHERE arn IS NOT NULL AND NOT EXISTS (SELECT FROM dynamo_internal.kinesis_destinations d
                                          WHERE d.table_name = t.table_name AND d.table_id = t.table_id);

CREATE VIEW dynamo_kinesis_destinations WITH (security_barrier) AS
    SELECT table_name, stream_arn, role::pg_catalog.regrole,
           CASE WHEN break IS NOT NULL THEN 'BROKEN' WHEN has_ended THEN 'DISABLED'
                WHEN dynamo_internal.is_held() THEN 'HELD' WHEN lockout IS NOT NULL THEN 'PAUSED'
                WHEN failures > 0 THEN 'RETRYING' WHEN is_open THEN 'ACTIVE' ELSE 'DISABLING' END AS status,
           break AS broken_because, lockout AS paused_because,
           records AS lag_records,
           CASE WHEN records = 0 THEN interval '0' ELSE pg_catalog.clock_timestamp() - oldest END AS lag,
           delivered_at, failures,
           CASE WHEN may.see_error THEN last_error END AS last_error, -- it can quote an item
           failed_at, retry_at, oversized AS oversized_records,
           coalesce(time_precision, 'MILLISECOND') AS time_precision, table_is_deleted, creator::pg_catalog.regrole
    FROM dynamo_internal.kinesis_states,
    LATERAL (SELECT pg_catalog.pg_has_role(role, 'USAGE')) AS may (see_error)
    WHERE may.see_error OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE') OR pg_catalog.pg_has_role(table_owner, 'USAGE');
COMMENT ON VIEW dynamo_kinesis_destinations IS 'tables'' Kinesis destinations, with their lag and last error';
GRANT SELECT ON dynamo_kinesis_destinations TO PUBLIC;

CREATE FUNCTION dynamo_discard_kinesis_backlog(table_name text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_discard_kinesis_backlog IS 'give up what a disabled Kinesis destination has yet to send';

-- A deleted table and a new one can share a name, and so a sample.
CREATE VIEW dynamo_internal.kinesis_samples (family, labels, value) AS
    SELECT family, pg_catalog.format('table="%s"', table_name), value
    FROM (SELECT table_name, extract(epoch FROM pg_catalog.max(lag)), pg_catalog.sum(lag_records), pg_catalog.max(failures),
                 pg_catalog.max((status = 'BROKEN')::integer), pg_catalog.sum(oversized_records)
          FROM dynamo_kinesis_destinations GROUP BY table_name) d (table_name, lag, records, failures, broken, oversized),
    LATERAL (VALUES
        ('kinesis_lag_seconds', lag::float8),
        ('kinesis_lag_records', records),
        ('kinesis_failures', failures),
        ('kinesis_broken', broken),
        ('kinesis_oversized_records_total', oversized)) v (family, value);

CREATE VIEW dynamo_internal.kinesis_findings (subject, status, finding, advice) AS
    SELECT 'kinesis', f.status,
           pg_catalog.format('the Kinesis destination of table %s %s', table_name COLLATE "default", trouble), advice
    FROM dynamo_kinesis_destinations d, LATERAL (VALUES
        (d.status = 'BROKEN', 'error', 'is BROKEN',
         CASE WHEN table_is_deleted THEN 'Its consumers lack the deleted table''s last changes. Call dynamo_discard_kinesis_backlog().'
              ELSE 'Enable it again, and have its consumers read the table afresh. Or disable it.' END),
        (d.status = 'RETRYING', 'warning', 'is RETRYING', 'See last_error in dynamo_kinesis_destinations.'),
        (d.status = 'PAUSED', 'warning', 'is PAUSED', 'See paused_because in dynamo_kinesis_destinations.'),
        (d.status IN ('ACTIVE', 'DISABLING') AND lag > interval '1 minute', 'warning', 'is over a minute behind',
         'If last_error in dynamo_kinesis_destinations shows throttling, give the Kinesis stream more shards.'),
        (d.status <> 'DISABLED' AND oversized_records > 0, 'note', 'has sent changes without an image, because of their size',
         'Raise the Kinesis stream''s maximum record size.')
    ) f (holds, status, trouble, advice)
    WHERE holds;
