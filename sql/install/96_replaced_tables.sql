
-- The tables that a restore has dropped: see src/features/dump/replace.c.
CREATE TABLE dynamo_internal.replaced_tables (
    name text COLLATE "C" PRIMARY KEY,
    tags jsonb,
    resource_policies jsonb,
    restored boolean NOT NULL -- the row then stays until the dump's own tags come
) USING heap;
ALTER TABLE dynamo_internal.replaced_tables ENABLE ROW LEVEL SECURITY;

-- A table that takes the name, and does not come from a restore, inherits nothing.
CREATE FUNCTION dynamo_internal.forget_replaced_table() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    DELETE FROM dynamo_internal.replaced_tables WHERE name = NEW.name AND NOT restored;
    IF FOUND THEN
        DELETE FROM dynamo_internal.subscriptions WHERE table_name = NEW.name AND table_deleted_at IS NULL;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER forget_replaced_table AFTER INSERT ON dynamo_internal.tables
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.forget_replaced_table();
ALTER TABLE dynamo_internal.tables ENABLE ALWAYS TRIGGER forget_replaced_table;

-- The dump's subscription takes the place of one that its table has inherited, unless it lacks a role or a secret.
-- This fires after keep_live_access, and before sift_restored_row.
CREATE FUNCTION dynamo_internal.replace_subscription() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF (NEW.role = 0 OR NEW.creator = 0 OR dynamo_internal.is_blank(NEW.url) OR dynamo_internal.is_blank(NEW.settings)
        OR dynamo_internal.is_blank(NEW.headers) OR dynamo_internal.stays(NEW.table_name)) IS NOT TRUE
    THEN
        DELETE FROM dynamo_internal.subscriptions
        WHERE table_name = NEW.table_name AND name = NEW.name AND table_deleted_at IS NULL AND stream = 0;
    END IF;
    RETURN NEW;
END
$$;
CREATE TRIGGER replace_subscription BEFORE INSERT ON dynamo_internal.subscriptions
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.replace_subscription();
ALTER TABLE dynamo_internal.subscriptions ENABLE ALWAYS TRIGGER replace_subscription;
