
-- Of these tables only stream_readers is dumped: a restored table starts a new
-- stream.

-- Read directly by src/features/stream/stream.c, which knows the columns' order.
CREATE TABLE dynamo_internal.streams (
    id bigint PRIMARY KEY,
    relid oid NOT NULL,
    table_name text COLLATE "C" NOT NULL,
    table_id text COLLATE "C" NOT NULL,
    partition_key text NOT NULL,
    sort_key text,
    view_type text NOT NULL,
    state "char" NOT NULL DEFAULT 'o',
    trimmed bigint NOT NULL DEFAULT 0,
    last bigint NOT NULL DEFAULT 0,
    last_owner oid NOT NULL DEFAULT 0,
    had_policies boolean NOT NULL DEFAULT true,
    ended_at timestamptz,
    journal oid NOT NULL DEFAULT 0,
    last_definition jsonb,
    is_private boolean -- it feeds a Kinesis destination; NULL in the rows of version 1.0
) USING heap WITH (user_catalog_table = true);
CREATE INDEX streams_relid ON dynamo_internal.streams (relid);
CREATE INDEX streams_table_name ON dynamo_internal.streams (table_name);

-- Logical decoding can read a row's past, but not that of its toasted values.
ALTER TABLE dynamo_internal.streams
    ALTER table_name SET STORAGE PLAIN, ALTER table_id SET STORAGE PLAIN,
    ALTER partition_key SET STORAGE PLAIN, ALTER sort_key SET STORAGE PLAIN,
    ALTER view_type SET STORAGE PLAIN;

-- One row while there is a slot: all that committed before it is in the log.
CREATE TABLE dynamo_internal.stream_position (lsn pg_lsn PRIMARY KEY) USING heap;

-- The log.  src/features/stream/log.c knows the segments' number and columns.
-- Images come compressed from their tables, so the log does not try again.
DO $$
BEGIN
    FOR segment IN 0..7 LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TABLE dynamo_internal.stream_log_%1$s (
                stream bigint,
                ordinal bigint,
                committed_at timestamptz NOT NULL,
                logged_at timestamptz NOT NULL,
                xid xid NOT NULL,
                event "char" NOT NULL,
                expired boolean NOT NULL,
                keys jsonb NOT NULL,
                old_image jsonb,
                new_image jsonb,
                PRIMARY KEY (stream, ordinal)
            ) USING heap WITH (toast_tuple_target = 8160);
            ALTER TABLE dynamo_internal.stream_log_%1$s
                ALTER old_image SET STORAGE EXTERNAL, ALTER new_image SET STORAGE EXTERNAL;
        $sql$, segment);
    END LOOP;
END
$$;

-- Used directly by src/features/stream/relay.c.  It keeps no row.
CREATE TABLE dynamo_internal.relayed_changes (
    stream bigint NOT NULL,
    expired boolean NOT NULL,
    old_item jsonb,
    new_item jsonb
) USING heap WITH (toast_tuple_target = 8160, autovacuum_vacuum_cost_delay = 0);

DO $$
BEGIN
    IF 'lz4' = ANY ((SELECT enumvals FROM pg_catalog.pg_settings WHERE name = 'default_toast_compression')::text[]) THEN
        ALTER TABLE dynamo_internal.relayed_changes
            ALTER old_item SET COMPRESSION lz4, ALTER new_item SET COMPRESSION lz4;
    END IF;
END
$$;

-- A dropped role's rows stand for nothing.
CREATE TABLE dynamo_internal.stream_readers (
    table_id text COLLATE "C",
    role dynamo_internal.role_ref,
    PRIMARY KEY (table_id, role)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.stream_readers',
    'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles)');

CREATE FUNCTION dynamo_grant_stream(table_name text, role regrole) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_grant_stream IS 'let a role read a table''s streams';

CREATE FUNCTION dynamo_revoke_stream(table_name text, role regrole) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_revoke_stream IS 'undo dynamo_grant_stream';

CREATE FUNCTION dynamo_stream_records(
    stream text,
    after numeric DEFAULT NULL,
    max_records bigint DEFAULT NULL,
    plain boolean DEFAULT false
) RETURNS TABLE (
    sequence_number numeric,
    event_name text,
    keys jsonb,
    old_image jsonb,
    new_image jsonb,
    committed_at timestamptz,
    expired boolean
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_stream_records IS 'a stream''s records after a sequence number';

CREATE VIEW dynamo_streams AS
    SELECT s.table_name,
           pg_catalog.format('arn:aws:dynamodb:%s:000000000000:table/%s/stream/%s',
               pg_catalog.current_setting('dynamo.region'), s.table_name,
               pg_catalog.to_char(began AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS')) AS stream_arn,
           s.view_type,
           CASE s.state WHEN 'o' THEN 'ENABLED' WHEN 'c' THEN 'DISABLING'
                        WHEN 'e' THEN 'DISABLED' ELSE 'BROKEN' END AS status,
           began AS created_at,
           s.ended_at,
           ARRAY(SELECT rolname FROM dynamo_internal.stream_readers r
                 JOIN pg_catalog.pg_roles a ON a.oid = r.role::oid
                 WHERE r.table_id = s.table_id ORDER BY 1) AS readers
    FROM dynamo_internal.streams s,
         LATERAL (SELECT timestamptz 'epoch' + s.id * interval '1 microsecond') AS t (began)
    WHERE s.is_private IS NOT TRUE;
COMMENT ON VIEW dynamo_streams IS 'streams, and the roles that were granted them';

CREATE FUNCTION dynamo_internal.stream_slot_is_ready() RETURNS boolean
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_stream_slot_is_ready';

CREATE VIEW dynamo_stream_slot AS
    SELECT slot_name, active, wal_status,
           wal.lsn - restart_lsn AS retained_bytes,
           wal.lsn - confirmed_flush_lsn AS unconfirmed_bytes,
           safe_wal_size,
           dynamo_internal.stream_slot_is_ready() AS ready
    FROM pg_catalog.pg_replication_slots s
    JOIN pg_catalog.pg_database d ON s.slot_name = 'dynamo_' || d.oid,
         LATERAL (SELECT CASE WHEN pg_catalog.pg_is_in_recovery()
                              THEN pg_catalog.pg_last_wal_replay_lsn()
                              ELSE pg_catalog.pg_current_wal_insert_lsn() END) AS wal (lsn)
    WHERE d.datname = pg_catalog.current_database();
COMMENT ON VIEW dynamo_stream_slot IS 'the streams'' replication slot, and the WAL that it keeps';

GRANT SELECT ON dynamo_streams, dynamo_stream_slot TO PUBLIC;
