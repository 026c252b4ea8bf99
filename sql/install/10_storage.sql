CREATE FUNCTION dynamo_internal.access_method(internal) RETURNS table_am_handler
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_access_method';
CREATE ACCESS METHOD dynamo TYPE TABLE HANDLER dynamo_internal.access_method;
COMMENT ON ACCESS METHOD dynamo IS 'heap that holds only valid DynamoDB items';

-- Read directly by src/core/table/catalog.c, which knows the columns' order.
CREATE TABLE dynamo_internal.tables (
    name text COLLATE "C" PRIMARY KEY,
    relation name NOT NULL CONSTRAINT tables_relation_key UNIQUE,
    definition jsonb NOT NULL
) USING heap WITH (user_catalog_table = true);
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.tables', '');

-- However its relation is dropped, that deletes the table.
CREATE FUNCTION dynamo_internal.forget_dropped_tables() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    dropped name;
    forgotten jsonb;
BEGIN
    FOR dropped IN
        SELECT object_name FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'table' AND schema_name = 'dynamo'
    LOOP
        DELETE FROM dynamo_internal.tables WHERE relation = dropped
        RETURNING definition INTO forgotten;

        IF forgotten -> 'DeletionProtectionEnabled' = 'true' THEN
            RAISE EXCEPTION USING ERRCODE = 'ZD001', MESSAGE =
                'ValidationException: Resource cannot be deleted as it is currently '
                'protected against deletion. Disable deletion protection first.';
        END IF;
    END LOOP;
END
$$;
CREATE EVENT TRIGGER dynamo_forget_dropped_tables ON sql_drop
    EXECUTE FUNCTION dynamo_internal.forget_dropped_tables();
ALTER EVENT TRIGGER dynamo_forget_dropped_tables ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER dynamo_forget_dropped_tables IS 'delete a DynamoDB table when its relation is dropped';

-- Such a relation is empty here, so its size and statistics say nothing.
CREATE FUNCTION dynamo_internal.is_distributed(relid oid) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_is_distributed';

-- The Scan segment of a partition key.
CREATE FUNCTION dynamo_internal.segment(pk text, total integer) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_segment_of_bytes';
CREATE FUNCTION dynamo_internal.segment(pk bytea, total integer) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_segment_of_bytes';
CREATE FUNCTION dynamo_internal.segment(pk numeric, total integer) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_segment_of_number';

