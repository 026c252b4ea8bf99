
-- Indexes that version 1.0 built on an accessor of strings.  They are older than the functions that have those names, and
-- none of their columns is named after a dynamo_stored function.
CREATE VIEW dynamo_internal.accessor_findings (subject, status, finding, advice) AS
    SELECT 'indexes', 'warning',
           format('index %s holds escaped strings, as in version 1.0, so some queries cannot use it', i.oid::regclass),
           coalesce((SELECT format('Drop constraint %I of %s, and add it again.', conname, conrelid::regclass)
                     FROM pg_constraint WHERE conindid = i.oid AND contype = 'x'),
                    format('Define again any view from 1.0 that needs it and calls a dynamo_stored function. '
                           'Then replace it in one transaction, which blocks writes meanwhile: %s; DROP INDEX %s;',
                           regexp_replace(replace(pg_get_indexdef(i.oid),
                                                  format('INDEX %I ON %s', relname, CASE relkind WHEN 'I' THEN 'ONLY ' END),
                                                  'INDEX ON '),
                                          '\mdynamo_stored_(text|text_array|jsonb)\(', 'dynamo_\1(', 'g'),
                           i.oid::regclass))
    -- Without the subquery, pg_write_all_data could delete from pg_class through this view.
    FROM (SELECT oid, relname, relkind, relispartition FROM pg_class) i
    WHERE relkind IN ('i', 'I') AND NOT relispartition AND i.oid < '@extschema@.dynamo_text(jsonb, text)'::regprocedure
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.oid AND starts_with(attname, 'dynamo_stored_'))
      AND i.oid IN (SELECT objid FROM pg_depend
                    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_proc'::regclass
                      AND refobjid IN ('@extschema@.dynamo_stored_text(jsonb, text)'::regprocedure,
                                       '@extschema@.dynamo_stored_text_array(jsonb, text)'::regprocedure,
                                       '@extschema@.dynamo_stored_jsonb(jsonb, text)'::regprocedure));
