
CREATE OR REPLACE VIEW @extschema@.dynamo_regions AS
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

CREATE OR REPLACE VIEW @extschema@.dynamo_replica_status WITH (security_barrier) AS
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
