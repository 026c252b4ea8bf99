-- The keys of a dropped role or creator stay until the next key is made, and stand for nothing.
CREATE TABLE dynamo_internal.access_keys (
    id text COLLATE "C" PRIMARY KEY,
    role dynamo_internal.role_ref NOT NULL,
    secret dynamo_internal.secret NOT NULL,
    created_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    had_login boolean NOT NULL, -- when the key was made
    creator dynamo_internal.role_ref, -- only if a member of the role made it
    creator_had_login boolean
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.access_keys',
    'WHERE false UNION ALL SELECT d.* FROM dynamo_internal.access_keys k, dynamo_internal.disclose(k) d '
    'WHERE k.role IN (SELECT oid FROM pg_catalog.pg_roles) '
    'AND coalesce(k.creator, k.role) IN (SELECT oid FROM pg_catalog.pg_roles)');

CREATE FUNCTION dynamo_internal.invalidate_caches() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_invalidate_caches';
CREATE TRIGGER invalidate_caches AFTER UPDATE OR DELETE OR TRUNCATE ON dynamo_internal.access_keys
    EXECUTE FUNCTION dynamo_internal.invalidate_caches();
ALTER TABLE dynamo_internal.access_keys ENABLE ALWAYS TRIGGER invalidate_caches;

-- Why such a key or subscription does not work at present, or NULL.
CREATE FUNCTION dynamo_internal.lockout(role oid, had_login boolean, creator oid, creator_had_login boolean)
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_lockout';

CREATE VIEW dynamo_access_keys WITH (security_barrier) AS
    SELECT k.id AS access_key_id, r.rolname AS role, k.created_at, c.rolname AS creator,
           dynamo_internal.lockout(k.role, k.had_login, k.creator, k.creator_had_login) AS stopped_because
    FROM dynamo_internal.access_keys k
    JOIN pg_catalog.pg_roles r ON r.oid = k.role::oid
    LEFT JOIN pg_catalog.pg_roles c ON c.oid = k.creator::oid
    WHERE r.rolname = current_user
       OR (SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user);
COMMENT ON VIEW dynamo_access_keys IS 'your access keys; for a superuser, everyone''s';
GRANT SELECT ON dynamo_access_keys TO PUBLIC;

CREATE FUNCTION dynamo_create_access_key(
    role regrole,
    INOUT access_key_id text DEFAULT NULL,
    INOUT secret_access_key text DEFAULT NULL
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_create_access_key IS 'make a key with which HTTP requests run as a role';

CREATE FUNCTION dynamo_revoke_access_key(access_key_id text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_revoke_access_key IS 'delete an access key';

