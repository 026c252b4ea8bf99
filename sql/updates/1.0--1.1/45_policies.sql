
CREATE OR REPLACE VIEW @extschema@.dynamo_policies WITH (security_barrier) AS
    SELECT r.rolname AS role, p.name AS policy_name, p.document,
           p.tables IS NULL AS by_superuser, a.rolname AS grantor, p.attached_at
    FROM dynamo_internal.policies p
    JOIN pg_catalog.pg_roles r ON r.oid = p.role::oid
    LEFT JOIN dynamo_internal.policy_grantors g USING (role, name)
    LEFT JOIN pg_catalog.pg_roles a ON a.oid = g.grantor::oid
    WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') OR dynamo_internal.manages_policy(p.role, p.name);

-- A policy also binds the tables that its grantor has made again under the names in it.
UPDATE dynamo_internal.policies p SET tables = p.tables || (
    SELECT coalesce(jsonb_object_agg(t.name, t.definition -> 'TableId'), '{}')
    FROM dynamo_internal.tables t
    JOIN pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::regnamespace
    WHERE p.tables ? t.name AND pg_has_role(g.grantor, c.relowner, 'USAGE'))
FROM dynamo_internal.policy_grantors g
WHERE g.role = p.role AND g.name = p.name;
