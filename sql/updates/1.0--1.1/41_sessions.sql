
-- This signs session tokens.  It is in no dump, so a restored database accepts none of the old one's.
CREATE TABLE dynamo_internal.session_key (
    id uuid PRIMARY KEY DEFAULT pg_catalog.gen_random_uuid(),
    secret dynamo_internal.secret NOT NULL
        DEFAULT pg_catalog.concat(pg_catalog.gen_random_uuid(), pg_catalog.gen_random_uuid(), pg_catalog.gen_random_uuid())
) USING heap;
INSERT INTO dynamo_internal.session_key DEFAULT VALUES;

-- A row covers the role's sessions that were issued before it: see src/features/auth/sts/revocation.c.
CREATE TABLE dynamo_internal.session_revocations (
    id uuid PRIMARY KEY DEFAULT pg_catalog.gen_random_uuid(),
    role oid NOT NULL,
    name text COLLATE "C",
    key_id text COLLATE "C",
    revoked_at timestamptz NOT NULL
) USING heap;
CREATE INDEX ON dynamo_internal.session_revocations (revoked_at);
CREATE INDEX ON dynamo_internal.session_revocations (role, revoked_at);

CREATE TABLE dynamo_internal.issuers (
    url text COLLATE "C" PRIMARY KEY,
    keys jsonb, -- NULL if they are fetched from the issuer
    ca_file text,
    added_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp()
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.issuers', '');

-- A dropped role's rows stay until the next trust is added, and stand for nothing.
CREATE TABLE dynamo_internal.web_identity_trusts (
    role dynamo_internal.role_ref,
    issuer text COLLATE "C",
    audience text COLLATE "C",
    subject text COLLATE "C",
    tags jsonb NOT NULL,
    had_login boolean NOT NULL, -- as in access_keys
    id text COLLATE "C" NOT NULL DEFAULT pg_catalog.gen_random_uuid(), -- its sessions carry this, and end with it
    PRIMARY KEY (role, issuer, audience, subject)
) USING heap;
CREATE INDEX ON dynamo_internal.web_identity_trusts (id);
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.web_identity_trusts',
    'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles)');

DO $$
DECLARE
    member text;
BEGIN
    FOREACH member IN ARRAY '{session_key,session_revocations,web_identity_trusts}'::pg_catalog.text[] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TRIGGER invalidate_caches AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON dynamo_internal.%1$I
                EXECUTE FUNCTION dynamo_internal.invalidate_caches();
            ALTER TABLE dynamo_internal.%1$I ENABLE ALWAYS TRIGGER invalidate_caches
        $sql$, member);
    END LOOP;
END
$$;

CREATE FUNCTION @extschema@.dynamo_session_tag(key text) RETURNS text
    LANGUAGE c STABLE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_session_tag IS 'a tag of the temporary credentials that signed the running request';

CREATE FUNCTION @extschema@.dynamo_revoke_sessions(role regrole, session_name text DEFAULT NULL, access_key_id text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_revoke_sessions IS 'end the temporary credentials that a role has been issued so far';

CREATE FUNCTION @extschema@.dynamo_revoke_all_sessions() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_revoke_all_sessions IS 'replace the key that signs temporary credentials';

CREATE FUNCTION @extschema@.dynamo_add_issuer(issuer text, keys jsonb DEFAULT NULL, ca_file text DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_add_issuer IS 'register an OpenID Connect issuer, or replace its keys';

CREATE FUNCTION @extschema@.dynamo_remove_issuer(issuer text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_remove_issuer IS 'undo dynamo_add_issuer, and remove the issuer''s trusts';

CREATE FUNCTION @extschema@.dynamo_trust_web_identity(
    role regrole, issuer text, audience text, subject text, tags jsonb DEFAULT '{}'
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_trust_web_identity IS 'let the holders of an issuer''s tokens assume a role';

CREATE FUNCTION @extschema@.dynamo_distrust_web_identity(role regrole, issuer text, audience text, subject text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_distrust_web_identity IS 'undo dynamo_trust_web_identity';

CREATE VIEW @extschema@.dynamo_issuers WITH (security_barrier) AS
    SELECT url AS issuer, keys, ca_file, added_at FROM dynamo_internal.issuers
    JOIN pg_catalog.pg_roles ON rolname = current_user AND rolsuper; -- with a join, nobody can write through the view
COMMENT ON VIEW @extschema@.dynamo_issuers IS 'for a superuser, the registered OpenID Connect issuers';

CREATE VIEW @extschema@.dynamo_web_identities WITH (security_barrier) AS
    SELECT r.rolname AS role, t.issuer, t.audience, t.subject, t.tags
    FROM dynamo_internal.web_identity_trusts t JOIN pg_catalog.pg_roles r ON r.oid = t.role::oid
    WHERE pg_catalog.pg_has_role(r.oid, 'USAGE');
COMMENT ON VIEW @extschema@.dynamo_web_identities IS 'the web identities that may assume your roles';

GRANT SELECT ON @extschema@.dynamo_issuers, @extschema@.dynamo_web_identities TO PUBLIC;
