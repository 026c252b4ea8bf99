
-- What the latest restore found when it began to drop or create.  It has one row: see src/features/dump/access.c.
CREATE TABLE dynamo_internal.last_restore (
    was_unused boolean NOT NULL, -- and no key or policy has been removed since
    found oid[] -- the tables' relations; NULL if there has been no such restore
) USING heap;
ALTER TABLE dynamo_internal.last_restore REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;
INSERT INTO dynamo_internal.last_restore VALUES (false, NULL);

-- Was the table there before that restore, and not replaced by it?
CREATE FUNCTION dynamo_internal.stays(table_name text) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT EXISTS (SELECT FROM dynamo_internal.tables t, pg_class c, dynamo_internal.last_restore l
                   WHERE t.name = $1 AND c.relname = t.relation AND c.relnamespace = 'dynamo'::regnamespace
                     AND c.oid = ANY (l.found))
$$;

-- A later --data-only must not undo a revocation.  A restore's own trigger also deletes policies, to replace them.
CREATE FUNCTION dynamo_internal.note_revocation() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF pg_trigger_depth() = 1 OR current_setting('check_function_bodies')::boolean THEN
        UPDATE dynamo_internal.last_restore SET was_unused = false WHERE was_unused;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_revocation AFTER DELETE ON dynamo_internal.access_keys
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.note_revocation();
CREATE TRIGGER note_revocation AFTER DELETE ON dynamo_internal.policies
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.note_revocation();
CREATE TRIGGER note_revocation AFTER DELETE ON dynamo_internal.web_identity_trusts
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.note_revocation();
ALTER TABLE dynamo_internal.access_keys ENABLE ALWAYS TRIGGER note_revocation;
ALTER TABLE dynamo_internal.web_identity_trusts ENABLE ALWAYS TRIGGER note_revocation;
ALTER TABLE dynamo_internal.policies ENABLE ALWAYS TRIGGER note_revocation;

CREATE FUNCTION dynamo_internal.report_left_out(what text) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dynamo_report_left_out';
REVOKE ALL ON FUNCTION dynamo_internal.report_left_out FROM PUBLIC;

-- A policy's Denies, each in a form that is contained in any that only adds actions or resources to it.
CREATE FUNCTION dynamo_internal.denies_of(document jsonb) RETURNS TABLE (statement jsonb, reach jsonb, rest jsonb)
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT s, jsonb_build_object('Action', jsonb_path_query_array(s, '$.Action[*]'),
                                 'Resource', jsonb_path_query_array(s, '$.Resource[*]')),
           s - '{Sid, Action, Resource}'::text[]
    FROM jsonb_path_query($1, '$.Statement[*] ? (@.Effect == "Deny")') s
$$;

-- The Denies of a dump's policy that may cover a table that the restore brings back, and that no live policy has.
-- They form a policy of their own, which is NULL if there are none.  An owner's gets no grantor, and so binds only the
-- tables that it lists.
CREATE FUNCTION dynamo_internal.missing_denies(dumped dynamo_internal.policies) RETURNS dynamo_internal.policies
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    missing dynamo_internal.policies := dumped;
    statements jsonb;
BEGIN
    IF dumped.tables IS NOT NULL THEN
        SELECT coalesce(jsonb_object_agg(key, coalesce(t.definition -> 'TableId', value)), '{}') INTO missing.tables
        FROM jsonb_each(dumped.tables) LEFT JOIN dynamo_internal.tables t ON t.name = key
        WHERE NOT dynamo_internal.stays(key);
    END IF;

    SELECT jsonb_agg(d.statement) INTO statements
    FROM dynamo_internal.denies_of(dumped.document) d
    WHERE (d.statement ? 'NotResource' OR EXISTS (
              SELECT FROM jsonb_array_elements_text(d.reach -> 'Resource') arn
              WHERE NOT dynamo_internal.stays(substring(arn FROM '^(?:[^:]*:){5}table/([^/]*)'))))
      AND NOT EXISTS (
              SELECT FROM dynamo_internal.policies p, dynamo_internal.denies_of(p.document) live
              WHERE p.role = dumped.role AND live.rest = d.rest AND live.reach @> d.reach
                AND (p.tables IS NULL OR p.tables @> missing.tables OR p.tables @> dumped.tables));
    IF statements IS NULL THEN
        RETURN NULL;
    END IF;

    missing.name := format('%s-restored-%s', dumped.name, left(gen_random_uuid()::text, 8));
    missing.document := dumped.document || jsonb_build_object('Statement', statements);
    RETURN missing;
END
$$;

-- Is the database in use, so that the running restore must keep its rules of access?
CREATE FUNCTION dynamo_internal.keeps_live_access() RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT NOT EXISTS (SELECT FROM dynamo_internal.last_restore WHERE was_unused)
       AND NOT current_setting('dynamo.restore_access')::boolean
       AND EXISTS (SELECT FROM pg_class WHERE relnamespace = 'dynamo'::regnamespace AND relkind = 'p')
$$;

-- A dump may have an issuer's keys that have since been withdrawn.
CREATE FUNCTION dynamo_internal.keep_live_issuer() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NOT dynamo_internal.keeps_live_access() THEN
        DELETE FROM dynamo_internal.issuers WHERE url = NEW.url;
        RETURN NEW;
    END IF;
    IF NOT EXISTS (SELECT FROM dynamo_internal.issuers WHERE url = NEW.url) THEN
        PERFORM dynamo_internal.report_left_out(format('issuer "%s"', NEW.url));
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_live_access BEFORE INSERT ON dynamo_internal.issuers
    FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.keep_live_issuer();
ALTER TABLE dynamo_internal.issuers ENABLE ALWAYS TRIGGER keep_live_access;

-- In a database that is in use, this leaves out the rows that could widen access to a table that is not replaced.
-- It fires before sift_restored_row, to which it leaves the rows of missing roles.
CREATE FUNCTION dynamo_internal.keep_live_access() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    last dynamo_internal.last_restore := (SELECT l FROM dynamo_internal.last_restore l);
    role_name name := pg_get_userbyid(NEW.role);
    denies dynamo_internal.policies;
    left_out text;
BEGIN
    IF NEW.role = 0 OR NOT dynamo_internal.keeps_live_access() THEN
        RETURN NEW;
    END IF;

    CASE TG_TABLE_NAME
    WHEN 'access_keys' THEN
        IF NOT EXISTS (SELECT FROM dynamo_internal.access_keys WHERE id = NEW.id) THEN
            left_out := format('access key "%s" of role "%s"', NEW.id, role_name);
        END IF;
    WHEN 'web_identity_trusts' THEN
        IF NOT EXISTS (SELECT FROM dynamo_internal.web_identity_trusts
                       WHERE (role, issuer, audience, subject, tags) = (NEW.role, NEW.issuer, NEW.audience, NEW.subject, NEW.tags))
        THEN
            left_out := format('web identity "%s" of role "%s"', NEW.subject, role_name);
        END IF;
    WHEN 'policies' THEN
        denies := dynamo_internal.missing_denies(NEW);
        IF denies.name IS NOT NULL THEN
            PERFORM dynamo_internal.report_left_out(format(
                'policy "%s" of role "%s", but attached its Denies as "%s"', NEW.name, role_name, denies.name));
            RETURN denies;
        ELSIF NOT EXISTS (SELECT FROM dynamo_internal.policies
                          WHERE role = NEW.role AND name = NEW.name AND document = NEW.document)
        THEN
            left_out := format('policy "%s" of role "%s"', NEW.name, role_name);
        END IF;
    WHEN 'policy_grantors' THEN
        NULL;
    WHEN 'stream_readers' THEN
        SELECT format('the grant to role "%s" on the stream of table "%s"', role_name, t.name) INTO left_out
        FROM dynamo_internal.tables t
        WHERE t.definition ->> 'TableId' = NEW.table_id AND (last.found IS NULL OR dynamo_internal.stays(t.name));
        IF NOT FOUND OR EXISTS (
            SELECT FROM dynamo_internal.stream_readers WHERE table_id = NEW.table_id AND role = NEW.role)
        THEN
            RETURN NEW;
        END IF;
    WHEN 'subscriptions' THEN
        IF last.found IS NOT NULL AND NOT dynamo_internal.stays(NEW.table_name) THEN
            RETURN NEW;
        ELSIF NOT EXISTS (SELECT FROM dynamo_internal.subscriptions
                          WHERE table_name = NEW.table_name AND name = NEW.name AND table_deleted_at IS NULL)
        THEN
            left_out := format('subscription "%s" of table "%s"', NEW.name, NEW.table_name);
        END IF;
    END CASE;

    PERFORM dynamo_internal.report_left_out(left_out);
    RETURN NULL;
END
$$;

DO $$
DECLARE
    member text;
BEGIN
    FOREACH member IN ARRAY
        '{policies,policy_grantors,stream_readers,subscriptions,access_keys,web_identity_trusts}'::pg_catalog.text[]
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE TRIGGER keep_live_access BEFORE INSERT ON dynamo_internal.%1$I
                FOR EACH ROW WHEN (dynamo_internal.is_restoring()) EXECUTE FUNCTION dynamo_internal.keep_live_access();
            ALTER TABLE dynamo_internal.%1$I ENABLE ALWAYS TRIGGER keep_live_access
        $sql$, member);
    END LOOP;
END
$$;
