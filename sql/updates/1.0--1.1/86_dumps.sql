
-- What takes in the rows of a dump.  The database may already have tables, so no row may fail the others' COPY.

CREATE FUNCTION dynamo_internal.is_restoring() RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_is_restoring';

-- See src/features/dump/adopt.c.
CREATE FUNCTION dynamo_internal.adopt_definition() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_adopt_definition';
REVOKE ALL ON FUNCTION dynamo_internal.adopt_definition FROM PUBLIC;
CREATE TRIGGER adopt_definition BEFORE INSERT ON dynamo_internal.tables
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.adopt_definition();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER adopt_definition;

-- Such a row goes with its relation.  So if it is still here, the restore has not replaced what it describes.
-- The argument is the column of the primary key.
CREATE FUNCTION dynamo_internal.skip_known_row() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    known boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %I = ($1).%2$I)', TG_RELID::regclass, TG_ARGV[0])
    INTO known USING NEW;
    RETURN CASE WHEN NOT known THEN NEW END;
END
$$;
CREATE TRIGGER skip_known_row BEFORE INSERT ON dynamo_internal.backups
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.skip_known_row('id');
CREATE TRIGGER skip_known_row BEFORE INSERT ON dynamo_internal.imported
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.skip_known_row('table_id');
CREATE TRIGGER skip_known_row BEFORE INSERT ON dynamo_internal.journals
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.skip_known_row('relation');
ALTER TABLE dynamo_internal.backups ENABLE ALWAYS TRIGGER skip_known_row;
ALTER TABLE dynamo_internal.imported ENABLE ALWAYS TRIGGER skip_known_row;
ALTER TABLE dynamo_internal.journals ENABLE ALWAYS TRIGGER skip_known_row;

-- A replaced table's old stream and subscriptions outlive it.  The restored subscription is another, and must not pass
-- for one that has read that stream to its end.
CREATE FUNCTION dynamo_internal.detach_subscription() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    NEW.id := gen_random_uuid();
    NEW.stream := 0;
    RETURN NEW;
END
$$;
CREATE TRIGGER detach_subscription BEFORE INSERT ON dynamo_internal.subscriptions
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.detach_subscription();
ALTER TABLE dynamo_internal.subscriptions ENABLE ALWAYS TRIGGER detach_subscription;

-- The labels that src/core/table/label.c would have written.  SECURITY LABEL would lock each table, and is only for restores.
INSERT INTO pg_seclabel (objoid, classoid, objsubid, provider, label)
SELECT c.oid, c.tableoid, 0, 'dynamo',
       (t.definition - '{Tags, Replicas, GlobalTable}'::text[] || jsonb_build_object('TableName', t.name, 'Format', 2)
        || CASE WHEN t.definition -> 'Tags' <> '{}' THEN '{"TagsLeftOut": true}'::jsonb ELSE '{}' END)::text
FROM dynamo_internal.tables t
JOIN pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::regnamespace
WHERE NOT EXISTS ( -- an earlier part may have changed the definition, which labels the relation
    SELECT FROM pg_seclabel WHERE (objoid, classoid, provider) = (c.oid, c.tableoid, 'dynamo'));

-- A restore builds the indexes from the items, and wakes the worker for a stream.
DROP TRIGGER adopt_task ON dynamo_internal.index_queue;
DROP FUNCTION dynamo_internal.adopt_task();
ALTER TABLE dynamo_internal.index_queue DROP CONSTRAINT restore_needs_triggers;
DROP TRIGGER wake_upkeep ON dynamo_internal.index_queue;
DROP TRIGGER wake_upkeep ON dynamo_internal.queued_indexes;
DROP TRIGGER wake_upkeep ON dynamo_internal.tables;

-- Only leaving the extension takes a relation off its list of those to dump.
ALTER EXTENSION dynamo DROP SEQUENCE dynamo_internal.index_ids;
ALTER EXTENSION dynamo ADD SEQUENCE dynamo_internal.index_ids;
ALTER EXTENSION dynamo DROP TABLE dynamo_internal.queued_indexes;
ALTER EXTENSION dynamo ADD TABLE dynamo_internal.queued_indexes;
ALTER EXTENSION dynamo DROP TABLE dynamo_internal.index_queue;
ALTER EXTENSION dynamo ADD TABLE dynamo_internal.index_queue;

-- A table that a restore could not replace must not get back the readers that it had at the time of the dump.
CREATE FUNCTION dynamo_internal.is_kept(relation name) RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_is_kept';
CREATE FUNCTION dynamo_internal.skip_kept_table() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    relation name;
BEGIN
    IF TG_TABLE_NAME = 'subscriptions' THEN
        SELECT t.relation INTO relation FROM dynamo_internal.tables t WHERE t.name = NEW.table_name;
    ELSE
        SELECT t.relation INTO relation FROM dynamo_internal.tables t WHERE t.definition ->> 'TableId' = NEW.table_id;
    END IF;
    RETURN CASE WHEN dynamo_internal.is_kept(relation) IS NOT TRUE THEN NEW END;
END
$$;
CREATE TRIGGER skip_kept_table BEFORE INSERT ON dynamo_internal.stream_readers
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.skip_kept_table();
CREATE TRIGGER skip_kept_table BEFORE INSERT ON dynamo_internal.subscriptions
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.skip_kept_table();
ALTER TABLE dynamo_internal.stream_readers ENABLE ALWAYS TRIGGER skip_kept_table;
ALTER TABLE dynamo_internal.subscriptions ENABLE ALWAYS TRIGGER skip_kept_table;
