
CREATE OR REPLACE VIEW dynamo_internal.table_findings (subject, status, finding, advice) AS
    SELECT 'indexes', f.status,
           format('%s of table %s is %s', coalesce('index ' || index_name, 'the sizing of item collections'), table_name, trouble),
           'See dynamo_index_status, and the server''s log.'
    FROM @extschema@.dynamo_index_status, LATERAL (VALUES
        (error IS NOT NULL, 'error', 'failing'),
        (lag > interval '1 minute', 'warning', 'over a minute behind')) f (holds, status, trouble)
    WHERE holds
    UNION ALL
    SELECT 'time to live', 'error', format('items of table %s are failing to expire', table_name),
           'See the error in dynamo_ttl_status.'
    FROM @extschema@.dynamo_ttl_status WHERE error IS NOT NULL
    UNION ALL
    SELECT 'subscriptions', CASE status WHEN 'BROKEN' THEN 'error' ELSE 'warning' END,
           format('subscription %s of table %s is %s', name, table_name, status),
           CASE status WHEN 'RETRYING' THEN 'See last_error in dynamo_subscriptions.'
                       ELSE 'Bring its subscriber up to date and call dynamo_resume_subscription(), or unsubscribe.' END
    FROM @extschema@.dynamo_subscriptions WHERE status <> 'ACTIVE' AND (status <> 'ENDED' OR table_deleted_at IS NULL)
    UNION ALL
    SELECT DISTINCT 'splits', 'warning', format('a split of table %s is blocked', table_name), 'See the reason in dynamo_splits.'
    FROM @extschema@.dynamo_splits WHERE state = 'blocked'
    UNION ALL
    SELECT 'citus', 'error', format('changes of table %s are not being collected', table_name),
           'See the error in dynamo_distributed_tables.'
    FROM @extschema@.dynamo_distributed_tables WHERE error IS NOT NULL;
