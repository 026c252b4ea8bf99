
-- What a view may show of a worker's error, which can quote any item of the table.
CREATE OR REPLACE FUNCTION dynamo_internal.shown_error(relid oid, error text) RETURNS text STABLE STRICT
RETURN CASE WHEN pg_catalog.row_security_active(relid) THEN 'withheld under row-level security'
            WHEN pg_catalog.has_table_privilege(relid, 'SELECT') THEN error
            ELSE 'withheld without SELECT on the table' END;

-- dynamo_splits shows these reasons to monitors, and one could be a failure's that dynamo_split_table() left behind.
UPDATE dynamo_internal.splits SET reason = NULL WHERE retry_at = '-infinity' AND coalesce(outline, '') = '';
