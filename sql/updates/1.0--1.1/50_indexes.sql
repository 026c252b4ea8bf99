
-- What is already queued goes in the lanes that stand for all items: see src/features/index/lane.h.
-- An UPDATE would be refused in a database that publishes all its tables.
DROP INDEX dynamo_internal.index_queue_order;
ALTER TABLE dynamo_internal.index_queue ADD lane smallint;
ALTER TABLE dynamo_internal.index_queue
    ALTER lane TYPE smallint USING CASE kind WHEN 'b' THEN 17 ELSE 8 END,
    ALTER lane SET NOT NULL;
CREATE INDEX index_queue_order ON dynamo_internal.index_queue (index_id, lane, xid, queued_at);

CREATE FUNCTION dynamo_internal.queue_status(index_id bigint, OUT queued bigint, OUT oldest timestamptz, OUT backfilled bigint)
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dynamo_queue_status';
