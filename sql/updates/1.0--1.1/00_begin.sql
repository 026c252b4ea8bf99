\echo Use "ALTER EXTENSION dynamo UPDATE" to load this file. \quit

-- The launcher runs this as a superuser, with nobody watching.  A user's function in the extension's schema must neither
-- run nor be bound to, so that schema is off the path, and its objects are named with @extschema@.
SET LOCAL search_path = pg_catalog, pg_temp;

-- This comes first, so that the rest of the script can use the library.
UPDATE dynamo_internal.format SET version = 2;

