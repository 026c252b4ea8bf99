-- The library uses the catalog as the owner of dynamo_internal, who need not be the superuser that runs this script.
DO $$
DECLARE
    catalog_owner regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'dynamo_internal');
    member record;
BEGIN
    FOR member IN
        SELECT o.type, o.identity
        FROM (SELECT tableoid, oid, relowner FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
              UNION ALL SELECT tableoid, oid, proowner FROM pg_proc
              UNION ALL SELECT tableoid, oid, typowner FROM pg_type t
                        WHERE typelem = 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind <> 'c')
             ) owned (classid, objid, owner)
        JOIN pg_depend d USING (classid, objid)
        JOIN pg_extension e ON d.refclassid = e.tableoid AND d.refobjid = e.oid AND d.deptype = 'e',
        pg_identify_object(classid, objid, 0) o
        WHERE e.extname = 'dynamo' AND owner <> catalog_owner AND owner = quote_ident(current_user)::regrole
        ORDER BY o.type = 'sequence' -- one that belongs to a table has then followed it
    LOOP
        EXECUTE format('ALTER %s %s OWNER TO %s', member.type, member.identity, catalog_owner);
    END LOOP;
END
$$;

