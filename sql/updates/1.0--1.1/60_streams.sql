
ALTER TABLE dynamo_internal.streams ADD last_definition jsonb, ADD is_private boolean;

CREATE OR REPLACE VIEW @extschema@.dynamo_streams AS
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

DO $$
BEGIN
    FOR segment IN 0..7 LOOP
        EXECUTE pg_catalog.format('ALTER TABLE dynamo_internal.stream_log_%s '
            'ALTER old_image SET STORAGE EXTERNAL, ALTER new_image SET STORAGE EXTERNAL', segment);
    END LOOP;
END
$$;

DO $$
BEGIN
    IF 'lz4' = ANY ((SELECT enumvals FROM pg_catalog.pg_settings WHERE name = 'default_toast_compression')::text[]) THEN
        ALTER TABLE dynamo_internal.relayed_changes
            ALTER old_item SET COMPRESSION lz4, ALTER new_item SET COMPRESSION lz4;
    END IF;
END
$$;
