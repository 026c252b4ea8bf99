-- Read directly by src/features/auth/policy/attachments.c, which knows the columns' order.
-- A dropped role's rows stay until the next policy is attached, and stand for nothing.
CREATE TABLE dynamo_internal.policies (
    role dynamo_internal.role_ref,
    name text COLLATE "C",
    document jsonb NOT NULL,
    tables jsonb,
    attached_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    PRIMARY KEY (role, name)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.policies',
    'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles)');

-- Kept apart so that a dump can leave out a dropped grantor, whose OID another
-- cluster may use, and still keep the policy.
CREATE TABLE dynamo_internal.policy_grantors (
    role dynamo_internal.role_ref,
    name text COLLATE "C",
    grantor dynamo_internal.role_ref NOT NULL,
    PRIMARY KEY (role, name)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.policy_grantors',
    'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles) AND grantor IN (SELECT oid FROM pg_catalog.pg_roles)');

CREATE TRIGGER invalidate_caches AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON dynamo_internal.policies
    EXECUTE FUNCTION dynamo_internal.invalidate_caches();
CREATE TRIGGER invalidate_caches AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON dynamo_internal.policy_grantors
    EXECUTE FUNCTION dynamo_internal.invalidate_caches();
ALTER TABLE dynamo_internal.policies ENABLE ALWAYS TRIGGER invalidate_caches;
ALTER TABLE dynamo_internal.policy_grantors ENABLE ALWAYS TRIGGER invalidate_caches;

CREATE FUNCTION dynamo_attach_policy(role regrole, policy_name text, document jsonb) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_attach_policy IS 'attach an IAM policy to a role, or replace one';

CREATE FUNCTION dynamo_detach_policy(role regrole, policy_name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_detach_policy IS 'undo dynamo_attach_policy';

CREATE FUNCTION dynamo_internal.manages_policy(role regrole, policy_name text) RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_manages_policy';

CREATE VIEW dynamo_policies WITH (security_barrier) AS
    SELECT r.rolname AS role, p.name AS policy_name, p.document,
           p.tables IS NULL AS by_superuser, a.rolname AS grantor, p.attached_at
    FROM dynamo_internal.policies p
    JOIN pg_catalog.pg_roles r ON r.oid = p.role::oid
    LEFT JOIN dynamo_internal.policy_grantors g USING (role, name)
    LEFT JOIN pg_catalog.pg_roles a ON a.oid = g.grantor::oid
    WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') OR dynamo_internal.manages_policy(p.role, p.name);
COMMENT ON VIEW dynamo_policies IS 'the IAM policies that bind you, and those that you may detach';
GRANT SELECT ON dynamo_policies TO PUBLIC;
