
-- Under a publication FOR ALL TABLES, SQL may delete only from a table that has a replica identity.  Our other tables
-- that lack a primary key are queues, whose rows the library deletes directly.
ALTER TABLE dynamo_internal.skipped_items REPLICA IDENTITY FULL;
