
ALTER TABLE dynamo_internal.streams ADD last_definition jsonb;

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
