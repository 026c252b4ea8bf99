
CREATE FUNCTION dynamo_internal.may_see_counts(table_id oid) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_may_see_counts';

-- src/core/store/row_security_guard.c adds this to every query of pg_statistic, and so of pg_stats.
CREATE FUNCTION dynamo_internal.may_see_samples(relid oid) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_may_see_samples';
GRANT EXECUTE ON FUNCTION dynamo_internal.may_see_samples TO PUBLIC;

-- These give only what the current user may see.
CREATE FUNCTION dynamo_internal.request_slots() RETURNS TABLE (
    relid oid, operation text, requests bigint, errors bigint, errors_by_name jsonb,
    total_ms float8, p50_ms float8, p99_ms float8, max_ms float8, histogram jsonb,
    read_units float8, write_units float8, throttled_reads bigint, throttled_writes bigint
) LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_request_slots';

CREATE FUNCTION dynamo_internal.role_slots() RETURNS TABLE (
    role_name name, operation text, requests bigint, errors bigint, errors_by_name jsonb,
    total_ms float8, p50_ms float8, p99_ms float8, max_ms float8, histogram jsonb,
    read_units float8, write_units float8, throttled_reads bigint, throttled_writes bigint
) LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_role_slots';

CREATE FUNCTION dynamo_internal.request_metrics(relids oid[], names text[]) RETURNS text
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_request_metrics';

CREATE FUNCTION dynamo_internal.load_slots()
    RETURNS TABLE (relid oid, access text, units float8, rate float8, throttled bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_load_slots';

CREATE FUNCTION dynamo_internal.hot_key_slots() RETURNS TABLE (
    relid oid, access text, partition_key text, partition oid, units float8, max_units float8, throttled float8
) LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_hot_key_slots';

CREATE FUNCTION dynamo_internal.contributor_slots() RETURNS TABLE (
    relid oid, rule text, partition_key text, sort_key text, value float8, max_value float8, rule_name text
) LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_contributor_slots';

CREATE FUNCTION dynamo_internal.pools() RETURNS TABLE (pool text, slots bigint, used bigint, replaced bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_pools';

-- Each table and global index, with its part of the definition.  Until pg_class is next analyzed, the planner expects
-- one row from a join with it, and would then join the tables to their statistics by a nested loop.
CREATE VIEW dynamo_internal.resources AS
    SELECT t.name AS table_name, NULL::text COLLATE "C" AS index_name, c.oid AS relid, t.definition
    FROM dynamo_internal.tables t,
         LATERAL (SELECT (SELECT oid FROM pg_catalog.pg_class
                          WHERE relname = t.relation AND relnamespace = 'dynamo'::pg_catalog.regnamespace) OFFSET 0) c
    WHERE dynamo_internal.may_see_counts(c.oid)
    UNION ALL
    SELECT t.name, i.index_name, x.oid, d.value
    FROM dynamo_internal.queued_indexes i
    JOIN dynamo_internal.tables t ON t.name = i.table_name
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    JOIN pg_catalog.pg_class x ON x.relname = i.relation AND x.relnamespace = 'dynamo_internal'::pg_catalog.regnamespace
    JOIN pg_catalog.jsonb_array_elements(t.definition -> 'GlobalSecondaryIndexes') d ON i.id = (d.value ->> 'Id')::bigint
    WHERE dynamo_internal.may_see_counts(c.oid);

CREATE VIEW dynamo_internal.loads AS
    SELECT relid,
           sum(units) FILTER (WHERE access = 'read') AS read_units,
           sum(units) FILTER (WHERE access = 'write') AS write_units,
           sum(rate) FILTER (WHERE access = 'read') AS read_rate,
           sum(rate) FILTER (WHERE access = 'write') AS write_rate,
           (sum(throttled) FILTER (WHERE access = 'read'))::bigint AS throttled_reads,
           (sum(throttled) FILTER (WHERE access = 'write'))::bigint AS throttled_writes
    FROM dynamo_internal.load_slots() GROUP BY relid;

CREATE VIEW dynamo_stat_requests WITH (security_barrier) AS
    SELECT r.table_name, operation, requests, errors, errors_by_name,
           total_ms, total_ms / requests AS mean_ms, p50_ms, p99_ms, max_ms,
           read_units, write_units, throttled_reads, throttled_writes, histogram
    FROM dynamo_internal.request_slots() s
    LEFT JOIN dynamo_internal.resources r USING (relid)
    WHERE s.relid = 0 OR r.relid IS NOT NULL;
COMMENT ON VIEW dynamo_stat_requests IS 'requests, errors, latency and capacity by table and operation';

CREATE VIEW dynamo_stat_roles AS
    SELECT role_name, operation, requests, errors,
           coalesce((errors_by_name -> 'AccessDeniedException')::bigint, 0) AS refusals, errors_by_name,
           total_ms, total_ms / requests AS mean_ms, p50_ms, p99_ms, max_ms,
           read_units, write_units, throttled_reads, throttled_writes, histogram
    FROM dynamo_internal.role_slots();
COMMENT ON VIEW dynamo_stat_roles IS 'requests, errors, latency and capacity by role and operation';

CREATE VIEW dynamo_stat_capacity WITH (security_barrier) AS
    SELECT table_name, index_name,
           coalesce(definition #>> '{ProvisionedThroughput,ReadCapacityUnits}',
                    definition #>> '{OnDemandThroughput,MaxReadRequestUnits}')::numeric AS read_limit,
           coalesce(definition #>> '{ProvisionedThroughput,WriteCapacityUnits}',
                    definition #>> '{OnDemandThroughput,MaxWriteRequestUnits}')::numeric AS write_limit,
           coalesce(read_rate, 0) AS read_rate, coalesce(write_rate, 0) AS write_rate,
           coalesce(read_units, 0) AS read_units, coalesce(write_units, 0) AS write_units,
           coalesce(throttled_reads, 0) AS throttled_reads, coalesce(throttled_writes, 0) AS throttled_writes
    FROM dynamo_internal.resources LEFT JOIN dynamo_internal.loads USING (relid);
COMMENT ON VIEW dynamo_stat_capacity IS 'limits and load of each table and global index';

CREATE VIEW dynamo_stat_partitions WITH (security_barrier) AS
    SELECT table_name, index_name, p.inhrelid::pg_catalog.regclass AS partition,
           CASE WHEN is_local THEN pg_catalog.pg_total_relation_size(p.inhrelid) END AS bytes,
           CASE WHEN is_local THEN pg_catalog.pg_stat_get_live_tuples(p.inhrelid) END AS items_estimate,
           coalesce(read_rate, 0) AS read_rate, coalesce(write_rate, 0) AS write_rate,
           coalesce(read_units, 0) AS read_units, coalesce(write_units, 0) AS write_units,
           coalesce(throttled_reads, 0) AS throttled_reads, coalesce(throttled_writes, 0) AS throttled_writes
    FROM dynamo_internal.resources r
    JOIN pg_catalog.pg_inherits p ON p.inhparent = r.relid
    CROSS JOIN LATERAL (SELECT NOT dynamo_internal.is_distributed(r.relid)) d (is_local)
    LEFT JOIN dynamo_internal.loads l ON l.relid = p.inhrelid;
COMMENT ON VIEW dynamo_stat_partitions IS 'size and load of each partition';

CREATE VIEW dynamo_stat_hot_keys WITH (security_barrier) AS
    SELECT table_name, index_name, access, partition_key, units, max_units, throttled,
           (SELECT inhrelid::pg_catalog.regclass FROM pg_catalog.pg_inherits WHERE inhrelid = partition) AS partition
    FROM dynamo_internal.hot_key_slots() JOIN dynamo_internal.resources USING (relid);
COMMENT ON VIEW dynamo_stat_hot_keys IS 'the partition keys that have lately used most capacity';

CREATE VIEW dynamo_stat_contributors WITH (security_barrier) AS
    SELECT table_name, index_name, rule, partition_key, sort_key, value, max_value, rule_name
    FROM dynamo_internal.contributor_slots() JOIN dynamo_internal.resources USING (relid);
COMMENT ON VIEW dynamo_stat_contributors IS 'the most accessed and most throttled keys, where Contributor Insights is enabled';

CREATE VIEW dynamo_stat_memory AS SELECT * FROM dynamo_internal.pools();
COMMENT ON VIEW dynamo_stat_memory IS 'how full the shared memory for statistics is';

GRANT SELECT ON dynamo_stat_requests, dynamo_stat_capacity, dynamo_stat_partitions, dynamo_stat_hot_keys,
    dynamo_stat_roles, dynamo_stat_contributors, dynamo_stat_memory TO PUBLIC;

-- The metrics that are neither in request_samples nor in capacity_samples.
-- Only a subscription's name needs escaping: DynamoDB's names have no quotes, backslashes or line breaks.
CREATE VIEW dynamo_internal.samples (family, suffix, labels, value, place) AS
    SELECT family, '', format('table="%s",index="%s"', table_name, index_name), value, 0::bigint
    FROM dynamo_index_status, LATERAL (VALUES
        ('index_lag_seconds', extract(epoch FROM lag)::float8),
        ('index_queued', queued),
        ('index_failing', (error IS NOT NULL)::integer)) v (family, value)
    UNION ALL
    SELECT family, '', format('table="%s",subscription="%s"', table_name,
                              replace(replace(replace(name, E'\\', E'\\\\'), '"', E'\\"'), E'\n', E'\\n')),
           max(value), 0
    FROM dynamo_subscriptions, LATERAL (VALUES
        ('subscription_lag_seconds', extract(epoch FROM lag)::float8),
        ('subscription_lag_records', lag_records),
        ('subscription_failing', (status IN ('RETRYING', 'BROKEN') OR status = 'ENDED' AND table_deleted_at IS NULL)::integer),
        ('subscription_failures_total', total_failures),
        ('subscription_dead_letters', dead_letters),
        ('subscription_dead_letters_total', total_dead_letters)) v (family, value)
    GROUP BY family, table_name, name -- a deleted table's subscription may have the same labels as another
    UNION ALL
    SELECT family, '', '', value, 0 FROM dynamo_stream_slot, LATERAL (VALUES
        ('stream_lag_bytes', unconfirmed_bytes::float8),
        ('stream_retained_bytes', retained_bytes)) v (family, value)
    UNION ALL
    SELECT family, '', labels, value, 0 FROM dynamo_internal.kinesis_samples
    UNION ALL
    SELECT 'statistics_replaced_total', '', format('pool="%s"', pool), replaced, 0 FROM dynamo_stat_memory;
GRANT SELECT ON dynamo_internal.samples TO PUBLIC;

CREATE VIEW dynamo_internal.request_samples (lines) AS
    SELECT dynamo_internal.request_metrics(coalesce(array_agg(relid), '{}'), coalesce(array_agg(table_name), '{}'))
    FROM dynamo_internal.resources WHERE index_name IS NULL;
GRANT SELECT ON dynamo_internal.request_samples TO PUBLIC;

-- Every table and global index has these, so they are joined into lines in one pass.
CREATE VIEW dynamo_internal.capacity_samples (family, lines) AS
    SELECT family, lines
    FROM (SELECT string_agg(concat('dynamo_capacity_limit_units' || reads || read_limit::float8::text || E'\n',
                                   'dynamo_capacity_limit_units' || writes || write_limit::float8::text || E'\n'), ''),
                 string_agg(concat('dynamo_capacity_consumed_units_total', reads, read_units, E'\n',
                                   'dynamo_capacity_consumed_units_total', writes, write_units, E'\n'), ''),
                 string_agg(concat('dynamo_capacity_throttled_total', reads, throttled_reads, E'\n',
                                   'dynamo_capacity_throttled_total', writes, throttled_writes, E'\n'), '')
          FROM (SELECT format('{table="%s",index="%s",access="read"} ', table_name, index_name) AS reads,
                       format('{table="%s",index="%s",access="write"} ', table_name, index_name) AS writes, *
                FROM dynamo_stat_capacity ORDER BY table_name, index_name) resources
         ) joined (limits, units, throttled),
         LATERAL (VALUES ('capacity_limit_units', limits),
                         ('capacity_consumed_units_total', units),
                         ('capacity_throttled_total', throttled)) v (family, lines);
GRANT SELECT ON dynamo_internal.capacity_samples TO PUBLIC;

-- The endpoint calls this one, whose schema it knows.
CREATE FUNCTION dynamo_internal.metrics() RETURNS text SET jit = off
RETURN (SELECT lines FROM dynamo_internal.request_samples) || (
    SELECT string_agg(format(E'# HELP dynamo_%1$s %2$s\n# TYPE dynamo_%1$s %3$s\n%4$s', family, help, type, lines),
                      '' ORDER BY family)
    FROM (VALUES
        ('capacity_limit_units', 'gauge', 'Provisioned or maximum units a second.'),
        ('capacity_consumed_units_total', 'counter', 'Capacity units of a table or a global index.'),
        ('capacity_throttled_total', 'counter', 'Reads and writes that a table or a global index throttled.'),
        ('index_lag_seconds', 'gauge', 'Age of the oldest write that an index lacks.'),
        ('index_queued', 'gauge', 'Writes that an index lacks.'),
        ('index_failing', 'gauge', 'Whether the upkeep of an index is failing.'),
        ('kinesis_lag_seconds', 'gauge', 'Age of the oldest change that a Kinesis destination has yet to send.'),
        ('kinesis_lag_records', 'gauge', 'Changes that a Kinesis destination has yet to send.'),
        ('kinesis_failures', 'gauge', 'Attempts in a row in which Kinesis accepted nothing new.'),
        ('kinesis_broken', 'gauge', 'Whether a Kinesis destination has stopped at a gap.'),
        ('kinesis_oversized_records_total', 'counter', 'Changes that were sent to Kinesis without an image.'),
        ('stream_lag_bytes', 'gauge', 'WAL that streams have yet to confirm.'),
        ('stream_retained_bytes', 'gauge', 'WAL that is kept for streams.'),
        ('subscription_lag_seconds', 'gauge', 'Age of the oldest record that a subscriber lacks.'),
        ('subscription_lag_records', 'gauge', 'Records that wait for a subscription.'),
        ('subscription_failing', 'gauge', 'Whether a subscription is retrying, broken, or at the end of a disabled stream.'),
        ('subscription_failures_total', 'counter', 'Batches that failed.'),
        ('subscription_dead_letters', 'gauge', 'Dead letters that are stored.'),
        ('subscription_dead_letters_total', 'counter', 'Records that a subscription gave up on.'),
        ('statistics_replaced_total', 'counter', 'Statistics that were lost for want of memory.')
    ) families (family, type, help)
    LEFT JOIN (
        SELECT family,
               string_agg(concat('dynamo_', family, suffix, '{' || nullif(labels, '') || '}', ' ', value, E'\n'),
                          '' ORDER BY place, labels COLLATE "C") AS lines
        FROM dynamo_internal.samples WHERE value IS NOT NULL GROUP BY family
        UNION ALL
        SELECT family, lines FROM dynamo_internal.capacity_samples
    ) samples USING (family)
);

CREATE FUNCTION dynamo_metrics() RETURNS text RETURN dynamo_internal.metrics();
COMMENT ON FUNCTION dynamo_metrics IS 'statistics in the text format of Prometheus';
