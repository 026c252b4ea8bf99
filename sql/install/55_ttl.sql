-- What the indexes behind time to live order by: seconds since 1970.
CREATE FUNCTION dynamo_internal.expiry(item jsonb, attribute text) RETURNS double precision
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_expiry';

CREATE INDEX tables_with_ttl ON dynamo_internal.tables (name) WHERE definition ? 'TimeToLive';

-- A new table has no time to live, so only a restore fires this.
CREATE FUNCTION dynamo_internal.note_restore() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_note_restore';
REVOKE ALL ON FUNCTION dynamo_internal.note_restore FROM PUBLIC;
CREATE TRIGGER note_restore AFTER INSERT ON dynamo_internal.tables
    FOR EACH ROW WHEN (NEW.definition ? 'TimeToLive') EXECUTE FUNCTION dynamo_internal.note_restore();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER note_restore;

-- See src/features/ttl/retry.h.  Not dumped.
CREATE TABLE dynamo_internal.ttl_retries (
    table_name text COLLATE "C" PRIMARY KEY REFERENCES dynamo_internal.tables ON DELETE CASCADE,
    kept_until double precision NOT NULL,
    retry_at double precision NOT NULL
) USING heap;

CREATE VIEW dynamo_ttl_status WITH (security_barrier) AS
    SELECT t.name AS table_name, t.definition #>> '{TimeToLive,AttributeName}' AS attribute,
           dynamo_internal.shown_error(c.oid, e.error) AS error, e.failing_since,
           pg_catalog.to_timestamp(nullif(f.retry_at, 0)) AS retry_at
    FROM dynamo_internal.tables t
    JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    LEFT JOIN dynamo_internal.ttl_retries f ON f.table_name = t.name
    LEFT JOIN LATERAL (SELECT error, failing_since FROM dynamo_internal.task_errors
                       WHERE task IN ('ttl', 'ttl indexes') AND key = t.name ORDER BY task DESC LIMIT 1) e ON true
    WHERE t.definition ? 'TimeToLive'
      AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW dynamo_ttl_status IS 'tables with a time to live, and what keeps their items from expiring';
GRANT SELECT ON dynamo_ttl_status TO PUBLIC;

