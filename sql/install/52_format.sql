
-- One row, which src/core/util/format.c reads.  Every version must keep this table's name and first column.
CREATE TABLE dynamo_internal.format (version integer NOT NULL) USING heap WITH (user_catalog_table = true);
ALTER TABLE dynamo_internal.format REPLICA IDENTITY FULL;
INSERT INTO dynamo_internal.format VALUES (2);
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.format', '');

-- Only a restore fires this.  An error here would undo the row, and psql would go on to load the rest as if it were
-- ours.  So a newer version is kept, and has the library refuse what follows.
CREATE FUNCTION dynamo_internal.adopt_format() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    UPDATE dynamo_internal.format SET version = NEW.version WHERE version < NEW.version;
    IF FOUND THEN
        RAISE WARNING 'the dump has stored format %, which is newer than this version of dynamo', NEW.version
            USING HINT = 'Install a later version, and restore the dump into a new database.';
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER adopt_format BEFORE INSERT ON dynamo_internal.format
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.adopt_format();
CREATE TRIGGER invalidate_caches AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON dynamo_internal.format
    EXECUTE FUNCTION dynamo_internal.invalidate_caches();
CREATE TRIGGER wake_upkeep AFTER UPDATE ON dynamo_internal.format
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.wake_upkeep();
ALTER TABLE dynamo_internal.format
    ENABLE ALWAYS TRIGGER adopt_format, ENABLE ALWAYS TRIGGER invalidate_caches, ENABLE ALWAYS TRIGGER wake_upkeep;
