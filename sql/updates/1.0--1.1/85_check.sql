CREATE OR REPLACE VIEW dynamo_internal.version_findings (subject, status, finding, advice) AS
    SELECT 'version', status, format('this database has version %s of dynamo, but the server has %s', ours, servers), advice
    FROM (SELECT installed_version, default_version,
                 string_to_array(installed_version, '.')::integer[] < string_to_array(default_version, '.')::integer[]
          FROM pg_available_extensions WHERE name = 'dynamo') v (ours, servers, is_behind),
    LATERAL (VALUES
        (is_behind, 'note', 'Restart the server, which then updates every database.'),
        (NOT is_behind, 'error', format('Install version %s or later, and restart.', ours))) f (holds, status, advice)
    WHERE holds AND ours <> servers;

