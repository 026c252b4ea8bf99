
DROP FUNCTION dynamo_internal.drop_table_subscriptions CASCADE;

ALTER TABLE dynamo_internal.subscriptions
    DROP CONSTRAINT subscriptions_table_name_name_key,
    ADD table_deleted_at timestamptz,
    ADD lost_policies boolean,
    ADD had_login boolean, ADD creator dynamo_internal.role_ref, ADD creator_had_login boolean,
    ADD settings dynamo_internal.secret,
    ADD headers dynamo_internal.secret, ADD lambda text, ADD server text, ADD filter jsonb,
    ADD batch_window interval, ADD timeout interval, ADD max_attempts integer, ADD max_record_age interval,
    ADD parallelism integer, ADD paused boolean, ADD revision integer, ADD positions bigint[], ADD lanes bigint[],
    ADD snapshot_at timestamptz, ADD snapshot_left bigint, ADD total_failures bigint, ADD total_dead_letters bigint;
UPDATE dynamo_internal.subscriptions
SET lost_policies = false, had_login = EXISTS (SELECT FROM pg_roles WHERE oid = role AND rolcanlogin),
    batch_window = '0', parallelism = 1, paused = false, revision = 0, snapshot_left = 0, total_failures = failures,
    total_dead_letters = 0;
ALTER TABLE dynamo_internal.subscriptions
    ALTER lost_policies SET DEFAULT false, ALTER lost_policies SET NOT NULL, ALTER had_login SET NOT NULL,
    ALTER batch_window SET DEFAULT '0', ALTER batch_window SET NOT NULL,
    ALTER parallelism SET DEFAULT 1, ALTER parallelism SET NOT NULL,
    ALTER paused SET DEFAULT false, ALTER paused SET NOT NULL,
    ALTER revision SET DEFAULT 0, ALTER revision SET NOT NULL,
    ALTER snapshot_left SET DEFAULT 0, ALTER snapshot_left SET NOT NULL,
    ALTER total_failures SET DEFAULT 0, ALTER total_failures SET NOT NULL,
    ALTER total_dead_letters SET DEFAULT 0, ALTER total_dead_letters SET NOT NULL;
CREATE UNIQUE INDEX subscriptions_name ON dynamo_internal.subscriptions (table_name, name) WHERE table_deleted_at IS NULL;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.subscriptions',
    'WHERE false UNION ALL SELECT d.* FROM dynamo_internal.subscriptions u, dynamo_internal.disclose(u) d '
    'WHERE u.table_deleted_at IS NULL AND u.role IN (SELECT oid FROM pg_catalog.pg_roles) '
    'AND coalesce(u.creator, u.role) IN (SELECT oid FROM pg_catalog.pg_roles)');

-- The items that subscriptions have yet to deliver from their snapshots.  src/features/subscription/snapshot.c knows
-- the columns' order.  It is not dumped, since a restored subscription starts again.
CREATE TABLE dynamo_internal.subscription_snapshots (
    subscription text COLLATE "C",
    position bigint,
    bucket integer NOT NULL,
    keys jsonb NOT NULL,
    item jsonb, -- NULL if the stream has no new images
    PRIMARY KEY (subscription, position)
) USING heap;

-- See src/features/subscription/dead_letters.c.
CREATE TABLE dynamo_internal.dead_letters (
    table_name text COLLATE "C",
    name text COLLATE "C",
    role dynamo_internal.role_ref,
    event_id text COLLATE "C",
    table_id text COLLATE "C",
    sequence_number numeric NOT NULL,
    bucket integer NOT NULL,
    record jsonb NOT NULL,
    error text NOT NULL,
    attempts bigint NOT NULL,
    failed_at timestamptz NOT NULL,
    redrive_to text COLLATE "C", -- the id of the subscription that is to send it again
    redriven_at timestamptz,
    PRIMARY KEY (table_name, name, role, event_id)
) USING heap;
CREATE INDEX dead_letters_redrive ON dynamo_internal.dead_letters (redrive_to, sequence_number)
    WHERE redrive_to IS NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('dynamo_internal.dead_letters',
    'WHERE role IN (SELECT oid FROM pg_catalog.pg_roles)');

-- A subscription that is moved or removed needs no more of its snapshot.  A redrive goes on after a move.
CREATE FUNCTION dynamo_internal.retire_subscription_id() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    DELETE FROM dynamo_internal.subscription_snapshots WHERE subscription = OLD.id;
    UPDATE dynamo_internal.dead_letters SET redrive_to = NEW.id WHERE redrive_to = OLD.id;
    RETURN NULL;
END
$$;
CREATE TRIGGER retire_subscription_id AFTER DELETE OR UPDATE OF id ON dynamo_internal.subscriptions
    FOR EACH ROW EXECUTE FUNCTION dynamo_internal.retire_subscription_id();
ALTER TABLE dynamo_internal.subscriptions ENABLE ALWAYS TRIGGER retire_subscription_id;

-- A deleted table's subscription goes with its stream, unless it has missed records.
CREATE FUNCTION dynamo_internal.drop_ended_subscriptions() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    DELETE FROM dynamo_internal.subscriptions
    WHERE stream = OLD.id AND table_deleted_at IS NOT NULL AND checkpoint >= OLD.last AND snapshot_left = 0;
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_ended_subscriptions AFTER DELETE ON dynamo_internal.streams
    FOR EACH ROW WHEN (OLD.state = 'e') EXECUTE FUNCTION dynamo_internal.drop_ended_subscriptions();
ALTER TABLE dynamo_internal.streams ENABLE ALWAYS TRIGGER drop_ended_subscriptions;

CREATE OR REPLACE VIEW dynamo_internal.subscription_states AS
    SELECT u.id, backlog.records + u.snapshot_left AS records,
           CASE WHEN u.snapshot_left > 0 THEN u.snapshot_at ELSE backlog.oldest END AS oldest,
           s.state = 'e' AND u.checkpoint >= s.last AND u.snapshot_left = 0 AS ended,
           CASE WHEN r.oid IS NULL THEN 'the subscribing role was dropped'
                WHEN s.id IS NULL THEN 'the stream has expired, or the subscription was restored from a dump'
                WHEN u.checkpoint < s.trimmed THEN 'records were trimmed before they were delivered'
                WHEN s.state = 'b' AND u.checkpoint >= s.last THEN 'the stream is broken, and changes were lost'
                WHEN u.lost_policies AND backlog.records + u.snapshot_left > 0
                THEN 'the table was deleted with its row-level security policies, so its last records cannot be filtered'
           END AS break,
           CASE WHEN u.table_deleted_at IS NULL THEN c.relowner ELSE s.last_owner END AS table_owner,
           dynamo_internal.lockout(u.role, u.had_login, u.creator, u.creator_had_login) AS lockout,
           r.oid IS NOT NULL AND EXISTS (SELECT FROM dynamo_internal.dead_letters WHERE redrive_to = u.id) AS has_redrives
    FROM dynamo_internal.subscriptions u
    LEFT JOIN dynamo_internal.streams s ON s.id = u.stream
    LEFT JOIN dynamo_internal.tables t ON t.name = u.table_name
    LEFT JOIN pg_catalog.pg_class c ON c.relname = t.relation AND c.relnamespace = 'dynamo'::pg_catalog.regnamespace
    LEFT JOIN pg_catalog.pg_roles r ON r.oid = u.role::oid,
    LATERAL dynamo_internal.subscription_backlog(u.id) backlog;

CREATE OR REPLACE VIEW @extschema@.dynamo_subscriptions WITH (security_barrier) AS
    SELECT u.table_name, u.name, u.role::pg_catalog.regrole, u.function,
           dynamo_internal.subscription_url(u.id) COLLATE pg_catalog."default" AS url,
           u.batch_size,
           CASE WHEN s.break IS NOT NULL THEN 'BROKEN' WHEN s.ended THEN 'ENDED'
                WHEN dynamo_internal.is_held() THEN 'HELD' WHEN u.paused OR s.lockout IS NOT NULL THEN 'PAUSED'
                WHEN u.failures > 0 THEN 'RETRYING' ELSE 'ACTIVE' END AS status,
           s.break AS broken_because,
           s.records AS lag_records,
           CASE WHEN s.records = 0 THEN interval '0' ELSE pg_catalog.clock_timestamp() - s.oldest END AS lag,
           u.delivered_at, u.failures,
           CASE WHEN may.see_url THEN u.last_error END AS last_error, -- it can quote an item
           u.failed_at, u.retry_at,
           pg_catalog.format('arn:aws:dynamodb:%s:000000000000:table/%s/stream/%s',
               pg_catalog.current_setting('dynamo.region'), u.table_name,
               pg_catalog.to_char(timestamp 'epoch' + u.stream * interval '1 microsecond', 'YYYY-MM-DD"T"HH24:MI:SS.MS'))
               AS stream_arn,
           u.table_deleted_at, u.creator::pg_catalog.regrole,
           coalesce(s.lockout, CASE WHEN u.paused THEN 'it was paused with dynamo_alter_subscription' END) AS paused_because,
           u.lambda, u.server, u.headers IS NOT NULL AS has_headers,
           CASE WHEN may.see_url THEN u.filter END AS filter, -- it can quote an item too
           u.batch_window, u.timeout, u.max_attempts, u.max_record_age, u.parallelism,
           u.snapshot_left, u.total_failures, u.total_dead_letters,
           (SELECT pg_catalog.count(*) FROM dynamo_internal.dead_letters d
            WHERE (d.table_name, d.name, d.role) = (u.table_name, u.name, u.role)) AS dead_letters
    FROM dynamo_internal.subscriptions u
    JOIN dynamo_internal.subscription_states s USING (id),
    LATERAL (SELECT pg_catalog.pg_has_role(u.role, 'USAGE'), pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'))
        AS may (see_url, monitor)
    WHERE may.see_url OR may.monitor OR pg_catalog.pg_has_role(s.table_owner, 'USAGE');

-- dynamo_subscribe gets more arguments.  Dropping it would lose its privileges, and fail if a user's function depends on
-- it, and an overload would make calls ambiguous.  So it takes its new signature in place, from a model.
CREATE FUNCTION dynamo_internal.subscribe_model(
    table_name text,
    name text,
    function regproc DEFAULT NULL,
    url text DEFAULT NULL,
    starting_position text DEFAULT 'LATEST',
    batch_size integer DEFAULT 100,
    lambda text DEFAULT NULL,
    server text DEFAULT NULL,
    headers jsonb DEFAULT NULL,
    filter jsonb DEFAULT NULL,
    batch_window interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    max_record_age interval DEFAULT NULL,
    parallelism integer DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'dynamo_subscribe';
UPDATE pg_catalog.pg_proc
SET (pronargs, pronargdefaults, proargtypes, proargnames, proargdefaults) = (
    SELECT pronargs, pronargdefaults, proargtypes, proargnames, proargdefaults
    FROM pg_catalog.pg_proc WHERE oid = 'dynamo_internal.subscribe_model'::pg_catalog.regproc)
WHERE oid = '@extschema@.dynamo_subscribe(text, text, regproc, text, text, integer)'::pg_catalog.regprocedure;
DROP FUNCTION dynamo_internal.subscribe_model;
COMMENT ON FUNCTION @extschema@.dynamo_subscribe IS 'send a table''s stream records to a function, a URL or Lambda';

-- src/features/subscription/options.h knows the order of the arguments, here and in dynamo_subscribe.
CREATE FUNCTION @extschema@.dynamo_alter_subscription(
    table_name text,
    name text,
    function regproc DEFAULT NULL,
    url text DEFAULT NULL,
    paused boolean DEFAULT NULL,
    batch_size integer DEFAULT NULL,
    lambda text DEFAULT NULL,
    server text DEFAULT NULL,
    headers jsonb DEFAULT NULL,
    filter jsonb DEFAULT NULL,
    batch_window interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    max_record_age interval DEFAULT NULL,
    parallelism integer DEFAULT NULL,
    reset text[] DEFAULT NULL
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_alter_subscription IS 'change or pause a subscription, and keep its place';

CREATE VIEW @extschema@.dynamo_dead_letters WITH (security_barrier) AS
    SELECT d.table_name, d.name, d.role::pg_catalog.regrole, d.sequence_number, d.event_id, d.record, d.error,
           d.attempts, d.failed_at, u.id IS NOT NULL AS redriving
    FROM dynamo_internal.dead_letters d
    LEFT JOIN dynamo_internal.subscriptions u ON u.id = d.redrive_to
    WHERE pg_catalog.pg_has_role(d.role, 'USAGE');
COMMENT ON VIEW @extschema@.dynamo_dead_letters IS 'records that subscriptions have given up on, with their errors';
GRANT SELECT ON @extschema@.dynamo_dead_letters TO PUBLIC;

CREATE FUNCTION @extschema@.dynamo_redrive(table_name text, name text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_redrive IS 'send a subscription''s dead letters again';

CREATE FUNCTION @extschema@.dynamo_discard_dead_letters(table_name text, name text, event_ids text[] DEFAULT NULL) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.dynamo_discard_dead_letters IS 'delete a subscription''s dead letters';
