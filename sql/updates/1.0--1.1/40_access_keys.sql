
ALTER TABLE dynamo_internal.access_keys
    ADD had_login boolean, ADD creator dynamo_internal.role_ref, ADD creator_had_login boolean,
    ALTER secret SET STATISTICS -1;
UPDATE dynamo_internal.access_keys SET had_login = EXISTS (SELECT FROM pg_roles WHERE oid = role AND rolcanlogin);
ALTER TABLE dynamo_internal.access_keys ALTER had_login SET NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.access_keys',
    'WHERE false UNION ALL SELECT d.* FROM dynamo_internal.access_keys k, dynamo_internal.disclose(k) d '
    'WHERE k.role IN (SELECT oid FROM pg_catalog.pg_roles) '
    'AND coalesce(k.creator, k.role) IN (SELECT oid FROM pg_catalog.pg_roles)');

-- Why such a key or subscription does not work at present, or NULL.
CREATE FUNCTION dynamo_internal.lockout(role oid, had_login boolean, creator oid, creator_had_login boolean)
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_lockout';

CREATE OR REPLACE VIEW @extschema@.dynamo_access_keys WITH (security_barrier) AS
    SELECT k.id AS access_key_id, r.rolname AS role, k.created_at, c.rolname AS creator,
           dynamo_internal.lockout(k.role, k.had_login, k.creator, k.creator_had_login) AS stopped_because
    FROM dynamo_internal.access_keys k
    JOIN pg_catalog.pg_roles r ON r.oid = k.role::oid
    LEFT JOIN pg_catalog.pg_roles c ON c.oid = k.creator::oid
    WHERE r.rolname = current_user
       OR (SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user);
