
-- Views from stored format 1 show keys and strings as they are stored: see src/sql/view/view_update.c.
CREATE FUNCTION dynamo_internal.update_view(relid oid) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_update_view';
REVOKE ALL ON FUNCTION dynamo_internal.update_view(oid) FROM PUBLIC;

CREATE FUNCTION dynamo_internal.update_views() RETURNS void
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT count(dynamo_internal.update_view(v.oid))
    FROM pg_class v
    WHERE v.relkind = 'v' AND v.relpersistence <> 't' AND v.oid IN (
        SELECT r.ev_class
        FROM pg_rewrite r
        JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, 'pg_class'::regclass)
        JOIN pg_class t ON t.oid = d.refobjid
        WHERE t.relnamespace = 'dynamo'::regnamespace)
$$;

-- A restore makes the views before it loads any row.  This trigger's name sorts before adopt_format, which skips the row.
CREATE FUNCTION dynamo_internal.adapt_views() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM dynamo_internal.update_views();
    RETURN NEW;
END
$$;
CREATE TRIGGER adapt_views BEFORE INSERT ON dynamo_internal.format
    FOR EACH ROW WHEN (NEW.version OPERATOR(pg_catalog.=) 1) EXECUTE FUNCTION dynamo_internal.adapt_views();
ALTER TABLE dynamo_internal.format ENABLE ALWAYS TRIGGER adapt_views;

SELECT dynamo_internal.update_views();
