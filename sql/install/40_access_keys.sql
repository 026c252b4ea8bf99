-- The keys of a dropped role or creator stay until the next key is made, and stand for nothing.
CREATE TABLE dynamo_internal.access_keys (
    id text COLLATE "C" PRIMARY KEY,
    role dynamo_internal.role_ref NOT NULL,
    secret dynamo_internal.secret NOT NULL,
    created_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    had_login boolean NOT NULL, -- when the key was made
    creator dynamo_internal.role_ref, -- only if a member of the role made it
    creator_had_login boolean,
    created_by name, -- the user of the session that made it, under its name at that time
    expires_at timestamptz,
    last_used_at timestamptz
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.access_keys',
    'WHERE false UNION ALL SELECT d.* FROM dynamo_internal.access_keys k, dynamo_internal.disclose(k) d '
    'WHERE k.role IN (SELECT oid FROM pg_catalog.pg_roles) '
    'AND coalesce(k.creator, k.role) IN (SELECT oid FROM pg_catalog.pg_roles)');

CREATE FUNCTION dynamo_internal.invalidate_caches() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_invalidate_caches';
CREATE TRIGGER invalidate_caches
    AFTER UPDATE OF id, role, secret, created_at, had_login, creator, creator_had_login, expires_at OR DELETE OR TRUNCATE
    ON dynamo_internal.access_keys EXECUTE FUNCTION dynamo_internal.invalidate_caches();
ALTER TABLE dynamo_internal.access_keys ENABLE ALWAYS TRIGGER invalidate_caches;

-- The last use that this server remembers: see src/features/auth/key_uses.c.
CREATE FUNCTION dynamo_internal.key_used_at(id text, created_at timestamptz) RETURNS timestamptz
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_key_used_at';

-- Logical replication sends a changed row with a blank secret, which must not replace the subscriber's own.
CREATE FUNCTION dynamo_internal.skip_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER keep_secret BEFORE UPDATE ON dynamo_internal.access_keys
    FOR EACH ROW WHEN (dynamo_internal.is_blank(NEW.secret)) EXECUTE FUNCTION dynamo_internal.skip_row();
ALTER TABLE dynamo_internal.access_keys ENABLE REPLICA TRIGGER keep_secret;

-- Why such a key or subscription does not work at present, or NULL.
CREATE FUNCTION dynamo_internal.lockout(role oid, had_login boolean, creator oid, creator_had_login boolean)
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_lockout';

CREATE VIEW dynamo_access_keys WITH (security_barrier) AS
    SELECT k.id AS access_key_id, r.rolname AS role, k.created_at, c.rolname AS creator,
           CASE WHEN k.expires_at <= pg_catalog.statement_timestamp() THEN 'it has expired'
                ELSE dynamo_internal.lockout(k.role, k.had_login, k.creator, k.creator_had_login) END AS stopped_because,
           k.created_by, k.expires_at,
           greatest(k.last_used_at, dynamo_internal.key_used_at(k.id, k.created_at)) AS last_used_at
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

CREATE FUNCTION dynamo_expire_access_key(access_key_id text, expires_at timestamptz) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_expire_access_key IS 'set when an access key stops working';

CREATE FUNCTION dynamo_revoke_access_key(access_key_id text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_revoke_access_key IS 'delete an access key';

