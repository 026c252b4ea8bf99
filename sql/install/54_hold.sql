
-- The times that this server was restored from a backup.  src/core/task/hold.c knows the columns' order.  It is not dumped.
CREATE TABLE dynamo_internal.restores (
    mark text COLLATE "C" PRIMARY KEY,
    released_at timestamptz,
    logged_at timestamptz -- the start of the server that last logged the hold
) USING heap;

CREATE FUNCTION dynamo_internal.is_held() RETURNS boolean
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'dynamo_is_held';

CREATE FUNCTION dynamo_release_hold() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION dynamo_release_hold IS 'let a server that was restored from a backup contact others';
REVOKE ALL ON FUNCTION dynamo_release_hold FROM PUBLIC;

-- A new installation has nothing of another server's.
SELECT dynamo_release_hold();
