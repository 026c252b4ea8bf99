
-- Global tables: see src/features/region/README.md.  None of these tables is dumped.

-- One row, once a region has been added.  No stamp that is yet to be made is below clock.
CREATE TABLE dynamo_internal.region_self (
    name text COLLATE "C" NOT NULL,
    database oid NOT NULL,
    clock bigint NOT NULL
) USING heap;
ALTER TABLE dynamo_internal.region_self REPLICA IDENTITY FULL;

-- See src/features/region/link.h.  outgoing names our publication and slot, and incoming our subscription.
CREATE TABLE dynamo_internal.region_links (
    region text COLLATE "C" PRIMARY KEY,
    outgoing name NOT NULL,
    incoming name NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    timeline bigint NOT NULL DEFAULT 0
) USING heap;

-- src/features/region/message.c knows the order of these two tables' columns.
CREATE TABLE dynamo_internal.region_outbox (
    recipients text[] NOT NULL,
    table_name text COLLATE "C" NOT NULL,
    table_id text NOT NULL,
    sender text NOT NULL,
    kind "char" NOT NULL,
    resent boolean NOT NULL,
    stamp bigint NOT NULL,
    author text NOT NULL,
    body jsonb NOT NULL
) USING heap;
ALTER TABLE dynamo_internal.region_outbox ALTER body SET STORAGE EXTERNAL;

CREATE SEQUENCE dynamo_internal.region_arrivals;
CREATE TABLE dynamo_internal.region_inbox (
    id bigint,
    table_name text COLLATE "C",
    table_id text NOT NULL,
    sender text NOT NULL,
    kind "char" NOT NULL,
    resent boolean NOT NULL,
    stamp bigint NOT NULL,
    author text NOT NULL,
    body jsonb NOT NULL,
    PRIMARY KEY (table_name, id)
) USING heap;
ALTER TABLE dynamo_internal.region_inbox ALTER body SET STORAGE EXTERNAL;

-- A subscription writes to the table that has the publisher's name.  This diverts its rows to the inbox.
CREATE FUNCTION dynamo_internal.land_message() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_land_message';
REVOKE ALL ON FUNCTION dynamo_internal.land_message FROM PUBLIC;
CREATE TRIGGER land_message BEFORE INSERT ON dynamo_internal.region_outbox
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.land_message();
ALTER TABLE dynamo_internal.region_outbox ENABLE REPLICA TRIGGER land_message;

-- See src/features/region/replica.h.
CREATE TABLE dynamo_internal.replicas (
    id bigint PRIMARY KEY,
    state jsonb NOT NULL
) USING heap;

-- src/features/region/versions.c knows the columns' order.  A version whose item is absent is a tombstone.
CREATE TABLE dynamo_internal.replica_versions (
    replica bigint,
    digest bytea,
    stamp bigint NOT NULL,
    written_at timestamptz NOT NULL,
    author text NOT NULL,
    key jsonb NOT NULL,
    CONSTRAINT replica_versions_key PRIMARY KEY (replica, digest)
) USING heap WITH (fillfactor = 85);

-- For each item, the latest write from another region that could not be applied.
CREATE TABLE dynamo_internal.replica_rejects (
    replica bigint,
    digest bytea,
    sender text NOT NULL,
    kind "char" NOT NULL,
    stamp bigint NOT NULL,
    author text COLLATE "C" NOT NULL,
    body jsonb NOT NULL,
    error text NOT NULL,
    tries integer NOT NULL DEFAULT 1,
    tried_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    PRIMARY KEY (replica, digest)
) USING heap;

-- The last invitation to each global table, so that none is taken up twice.
CREATE TABLE dynamo_internal.replica_invitations (
    table_id text PRIMARY KEY,
    incarnation bigint NOT NULL,
    refusal text
) USING heap;

CREATE INDEX tables_with_replicas ON dynamo_internal.tables (name) WHERE definition ? 'Replicas';

-- Only a restore inserts a definition that has replicas.
CREATE FUNCTION dynamo_internal.restore_without_replicas() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RAISE NOTICE 'table "%" is restored without its replicas', NEW.name;
    NEW.definition := NEW.definition - 'Replicas' - 'GlobalTable';
    RETURN NEW;
END
$$;
CREATE TRIGGER restore_without_replicas BEFORE INSERT ON dynamo_internal.tables
    FOR EACH ROW WHEN (NEW.definition ? 'Replicas') EXECUTE FUNCTION dynamo_internal.restore_without_replicas();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER restore_without_replicas;

-- A deletion that we have asked for may not have left this region yet.  It has if our own replica is
-- DELETING too, since the worker reports before it deletes.
CREATE FUNCTION dynamo_internal.keep_needed_replica() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    home text := OLD.definition #>> '{GlobalTable,Region}';
    ours text;
    others text[];
BEGIN
    SELECT min(m."ReplicaStatus") FILTER (WHERE m."RegionName" = home),
           array_agg(m."ReplicaStatus") FILTER (WHERE m."RegionName" <> home)
    INTO ours, others
    FROM jsonb_to_recordset(OLD.definition -> 'Replicas') m ("RegionName" text, "ReplicaStatus" text);

    IF 'CREATING' = ANY (others) AND 'ACTIVE' <> ALL (others) THEN
        RAISE EXCEPTION USING ERRCODE = 'ZD004', MESSAGE = format(
            'ResourceInUseException: Table %s is the only source of a replica that is being created', OLD.name);
    ELSIF 'DELETING' = ANY (others) AND ours <> 'DELETING' THEN
        RAISE EXCEPTION USING ERRCODE = 'ZD004', MESSAGE = format(
            'ResourceInUseException: Table %s has a replica that is being deleted', OLD.name);
    END IF;
    RETURN OLD;
END
$$;
CREATE TRIGGER keep_needed_replica BEFORE DELETE ON dynamo_internal.tables
    FOR EACH ROW WHEN (OLD.definition ? 'Replicas' AND NOT OLD.definition ? 'Joining')
    EXECUTE FUNCTION dynamo_internal.keep_needed_replica();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER keep_needed_replica;

CREATE FUNCTION dynamo_add_region(region text, connection text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_add_region IS 'exchange the changes of global tables with another region';
REVOKE ALL ON FUNCTION dynamo_add_region FROM PUBLIC;

CREATE FUNCTION dynamo_remove_region(region text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_remove_region IS 'part with a region, which need not be reachable';
REVOKE ALL ON FUNCTION dynamo_remove_region FROM PUBLIC;

CREATE FUNCTION dynamo_is_replicating() RETURNS boolean
    LANGUAGE c STABLE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_is_replicating IS 'true in a trigger that a write from another region fired';

CREATE VIEW dynamo_regions AS
    SELECT l.region, coalesce(s.active, false) AS sending,
           EXISTS (SELECT FROM pg_catalog.pg_stat_subscription w
                   WHERE w.subname = l.incoming AND w.received_lsn IS NOT NULL) AS receiving,
           CASE WHEN NOT pg_catalog.pg_is_in_recovery()
                THEN (pg_catalog.pg_current_wal_lsn() - s.restart_lsn)::bigint END AS retained_bytes,
           l.incoming AS subscription, l.outgoing AS slot_name,
           CASE WHEN dynamo_internal.is_held() THEN 'on hold, because this server was restored from a backup' ELSE e.error END AS error
    FROM dynamo_internal.region_links l
    LEFT JOIN dynamo_internal.task_errors e ON e.task = 'regions' AND e.key = 'link ' || l.region
    LEFT JOIN pg_catalog.pg_replication_slots s ON s.slot_name = l.outgoing;
COMMENT ON VIEW dynamo_regions IS 'the other regions, and the connections with them';
GRANT SELECT ON dynamo_regions TO pg_read_all_stats;

CREATE VIEW dynamo_replica_status WITH (security_barrier) AS
    SELECT t.name AS table_name, m."RegionName" AS region,
           CASE m."ReplicaStatus" WHEN 'GONE' THEN 'DELETED' ELSE m."ReplicaStatus" END AS status,
           pg_catalog.clock_timestamp() - (timestamptz '2000-01-01 00:00Z' + nullif(p."Echo", 0) * interval '1 us') AS lag,
           p."Fill" <> 0 AS filling,
           w.waiting,
           coalesce(p."Conflicts", 0) AS conflicts, f.rejected,
           CASE WHEN dynamo_internal.is_held() THEN 'on hold, because this server was restored from a backup'
                ELSE dynamo_internal.shown_error(c.oid, coalesce(
                    f.error, of_table.error, m."Reason",
                    CASE WHEN m."ReplicaStatus" = 'GONE' THEN NULL
                         WHEN l.region IS NULL THEN 'the region has not been added here' ELSE of_link.error END))
           END AS error
    FROM dynamo_internal.tables t
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    CROSS JOIN pg_catalog.jsonb_to_recordset(t.definition -> 'Replicas')
        m ("RegionName" text, "ReplicaStatus" text, "Reason" text)
    LEFT JOIN dynamo_internal.region_links l ON l.region = m."RegionName"
    LEFT JOIN dynamo_internal.task_errors of_link ON of_link.task = 'regions' AND of_link.key = 'link ' || l.region
    LEFT JOIN dynamo_internal.task_errors of_table ON of_table.task = 'regions' AND of_table.key = 'table ' || t.name
    LEFT JOIN dynamo_internal.replicas r ON r.id = (t.definition #> '{GlobalTable,LocalId}')::bigint
    CROSS JOIN pg_catalog.jsonb_to_record(r.state -> 'Peers' -> m."RegionName")
        p ("Echo" bigint, "Fill" bigint, "Conflicts" bigint)
    CROSS JOIN LATERAL (SELECT pg_catalog.count(*) AS rejected, pg_catalog.min(j.error) AS error
                        FROM dynamo_internal.replica_rejects j
                        WHERE j.replica = r.id AND j.sender = m."RegionName") f
    CROSS JOIN LATERAL (SELECT pg_catalog.count(*) AS waiting FROM dynamo_internal.region_inbox i
                        WHERE i.table_name = t.name AND i.sender = m."RegionName" AND i.kind <> 'r') w
    WHERE t.definition ? 'Replicas' AND (m."ReplicaStatus" <> 'GONE' OR w.waiting + f.rejected > 0)
      AND m."RegionName" <> t.definition #>> '{GlobalTable,Region}'
      AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW dynamo_replica_status IS 'the replicas of global tables, with their lag, conflicts and errors';
GRANT SELECT ON dynamo_replica_status TO PUBLIC;
