
CREATE OR REPLACE FUNCTION dynamo_internal.guard_backups() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    dropped text;
BEGIN
    FOR dropped IN
        SELECT object_name FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'table' AND schema_name = 'dynamo_internal' AND starts_with(object_name, '#backup ')
    LOOP
        DELETE FROM dynamo_internal.backups WHERE id = split_part(dropped, ' ', 2) COLLATE "C";
    END LOOP;
END
$$;
COMMENT ON EVENT TRIGGER dynamo_guard_backups IS 'delete a backup with its relation';
