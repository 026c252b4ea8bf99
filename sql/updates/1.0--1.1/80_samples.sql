
-- src/core/store/row_security_guard.c adds this to every query of pg_statistic, and so of pg_stats.
CREATE FUNCTION dynamo_internal.may_see_samples(relid oid) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dynamo_may_see_samples';
GRANT EXECUTE ON FUNCTION dynamo_internal.may_see_samples TO PUBLIC;
