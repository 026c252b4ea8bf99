CREATE OR REPLACE VIEW dynamo_internal.version_findings (subject, status, finding, advice) AS
    SELECT 'version', status, format('this database has version %s of dynamo, but the server has %s', ours, servers), advice
    FROM (SELECT installed_version, default_version,
                 string_to_array(installed_version, '.')::integer[] < string_to_array(default_version, '.')::integer[]
          FROM pg_available_extensions WHERE name = 'dynamo') v (ours, servers, is_behind),
    LATERAL (VALUES
        (is_behind, 'note', 'Restart the server, which then updates every database.'),
        (NOT is_behind, 'error', format('Install version %s or later, and restart.', ours))) f (holds, status, advice)
    WHERE holds AND ours <> servers;


CREATE OR REPLACE VIEW dynamo_internal.workers_needed (needed) AS
    SELECT 2 + (current_setting('max_logical_replication_workers') <> '0')::integer
           + (current_setting('dynamo.http_port') <> '0')::integer * (current_setting('dynamo.http_workers')::integer + 2)
           + (SELECT count(*) FROM pg_replication_slots WHERE plugin = 'dynamo' AND slot_name = 'dynamo_' || datoid)
           + (SELECT count(*) FROM pg_subscription WHERE subenabled)
           + (EXISTS (SELECT FROM dynamo_internal.region_links))::integer;
