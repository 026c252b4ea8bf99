
ALTER TABLE dynamo_internal.splits RENAME outline TO fingerprint;
ALTER FUNCTION dynamo_internal.split_outline RENAME TO split_fingerprint;
