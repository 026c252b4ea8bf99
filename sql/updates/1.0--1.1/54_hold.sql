
CREATE TABLE dynamo_internal.restores (
    mark text COLLATE "C" PRIMARY KEY,
    released_at timestamptz,
    logged_at timestamptz -- the start of the server that last logged the hold
) USING heap;
ALTER TABLE dynamo_internal.restores ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION dynamo_internal.is_held() RETURNS boolean
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_is_held';

CREATE FUNCTION @extschema@.dynamo_release_hold() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_release_hold IS 'let a server that was restored from a backup contact others';
REVOKE ALL ON FUNCTION @extschema@.dynamo_release_hold FROM PUBLIC;

-- A server that was recovered to a target under 1.0 has been in service since.  One that is being recovered from a backup of
-- 1.0 has the postmaster's mark too, and so is held all the same.
CREATE FUNCTION dynamo_internal.last_recovery_target() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_last_recovery_target';
INSERT INTO dynamo_internal.restores
    SELECT mark, now() FROM dynamo_internal.last_recovery_target() mark WHERE mark IS NOT NULL;
DROP FUNCTION dynamo_internal.last_recovery_target;
