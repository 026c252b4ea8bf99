
-- One row that cannot be loaded would lose its table's whole COPY.  So this passes over a missing role's row, and
-- settles a clash with a row that the database has: the dump's policy wins, and a key or subscription in use stays.
-- It raises nothing about a row that has a secret, since the message's context would quote the row.
CREATE FUNCTION dynamo_internal.sift_restored_row() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NEW.role = 0 THEN
        RETURN NULL;
    END IF;

    CASE TG_TABLE_NAME
    WHEN 'policies' THEN
        DELETE FROM dynamo_internal.policies WHERE role = NEW.role AND name = NEW.name;
    WHEN 'policy_grantors' THEN
        DELETE FROM dynamo_internal.policy_grantors WHERE role = NEW.role AND name = NEW.name;
    WHEN 'stream_readers' THEN
        IF EXISTS (SELECT FROM dynamo_internal.stream_readers WHERE table_id = NEW.table_id AND role = NEW.role) THEN
            RETURN NULL;
        END IF;
    WHEN 'web_identity_trusts' THEN
        IF EXISTS (SELECT FROM dynamo_internal.web_identity_trusts WHERE id = NEW.id) THEN
            RETURN NULL;
        END IF;
        DELETE FROM dynamo_internal.web_identity_trusts
        WHERE (role, issuer, audience, subject) = (NEW.role, NEW.issuer, NEW.audience, NEW.subject);
    WHEN 'subscriptions' THEN
        IF NEW.creator = 0 OR EXISTS (
            SELECT FROM dynamo_internal.subscriptions
            WHERE id = NEW.id OR (table_name = NEW.table_name AND name = NEW.name AND table_deleted_at IS NULL))
        THEN
            RETURN NULL;
        END IF;
    WHEN 'dead_letters' THEN
        IF EXISTS (SELECT FROM dynamo_internal.dead_letters
                   WHERE (table_name, name, role, event_id) = (NEW.table_name, NEW.name, NEW.role, NEW.event_id))
        THEN
            RETURN NULL;
        END IF;
    WHEN 'access_keys' THEN
        IF NEW.creator = 0 OR EXISTS (SELECT FROM dynamo_internal.access_keys WHERE id = NEW.id) THEN
            RETURN NULL;
        ELSIF dynamo_internal.is_blank(NEW.secret) THEN
            RAISE WARNING 'access key "%" is left out, because it came without its secret', NEW.id
                USING HINT = 'Only a superuser''s dump has secrets.';
            RETURN NULL;
        END IF;
    END CASE;

    -- A dump from version 1.0 does not say.
    IF TG_TABLE_NAME IN ('subscriptions', 'access_keys') THEN
        NEW.had_login := coalesce(NEW.had_login, (SELECT rolcanlogin FROM pg_roles WHERE oid = NEW.role));
    END IF;
    RETURN NEW;
END
$$;

DO $$
DECLARE
    member text;
BEGIN
    FOREACH member IN ARRAY
        '{policies,policy_grantors,stream_readers,subscriptions,dead_letters,access_keys,web_identity_trusts}'::pg_catalog.text[]
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TRIGGER sift_restored_row BEFORE INSERT ON dynamo_internal.%1$I
                FOR EACH ROW EXECUTE FUNCTION dynamo_internal.sift_restored_row();
            ALTER TABLE dynamo_internal.%1$I ENABLE ALWAYS TRIGGER sift_restored_row
        $sql$, member);
    END LOOP;
END
$$;

-- pg_restore hides warnings, and must not report success for a restore that lost a Deny.  So a dump also has one row
-- that lists the roles, and fails to load by itself if any is missing.  The table stays empty.
CREATE TABLE dynamo_internal.needed_roles (names name[] NOT NULL) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.needed_roles', $$WHERE false UNION ALL
    SELECT pg_catalog.array_agg(rolname ORDER BY rolname) FROM pg_catalog.pg_roles
    WHERE oid IN (SELECT role FROM dynamo_internal.policies
                  UNION ALL SELECT grantor FROM dynamo_internal.policy_grantors
                  UNION ALL SELECT role FROM dynamo_internal.stream_readers
                  UNION ALL SELECT role FROM dynamo_internal.subscriptions WHERE table_deleted_at IS NULL
                  UNION ALL SELECT creator FROM dynamo_internal.subscriptions WHERE table_deleted_at IS NULL
                  UNION ALL SELECT role FROM dynamo_internal.dead_letters
                  UNION ALL SELECT role FROM dynamo_internal.web_identity_trusts
                  UNION ALL SELECT role FROM dynamo_internal.access_keys
                  UNION ALL SELECT creator FROM dynamo_internal.access_keys)
    HAVING pg_catalog.count(*) > 0$$);

CREATE FUNCTION dynamo_internal.require_roles() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    missing text := (SELECT string_agg(quote_ident(needed), ', ') FROM unnest(NEW.names) needed
                     WHERE needed NOT IN (SELECT rolname FROM pg_roles));
BEGIN
    IF missing IS NOT NULL THEN
        RAISE EXCEPTION 'the dump needs roles that do not exist: %', missing USING ERRCODE = 'undefined_object',
            DETAIL = 'Their policies, access keys, web identities, grants on streams and subscriptions are left out, '
                     'and the policies that they attached keep only their Denies. This error affects no other role''s.',
            HINT = 'To keep them, create the roles and restore again, with PGOPTIONS=''-c dynamo.restore_access=on''.';
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER require_roles BEFORE INSERT ON dynamo_internal.needed_roles
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.require_roles();
ALTER TABLE dynamo_internal.needed_roles ENABLE ALWAYS TRIGGER require_roles;
