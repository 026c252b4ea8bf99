
ALTER TABLE dynamo_internal.jobs ADD settings dynamo_internal.secret;
