\i test/regress/include/prelude.sql
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE FUNCTION columns_of(view regclass) RETURNS text RETURN (
    SELECT string_agg(format('%I %s', attname, atttypid::regtype), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = view);

CALL create_table('Zoo', 'Pen', 'Tag', 'S', 'N');
SELECT count(dynamo_put_item('Zoo', dynamo_marshal(item, '{"Diet": "SS", "Photo": "B", "Pens": "NS", "Scans": "BS"}')))
FROM jsonb_array_elements('[
    {"Pen": "a", "Tag": 1, "Kind": "animal", "Name": "Ada", "Weight": 4.5, "Diet": ["hay"], "Born": "2020-06-21",
     "Vet": {"Name": "Vi", "a.b": {"Seen": 1592767087000}}, "Note": 1},
    {"Pen": "a", "Tag": 2, "Kind": "animal", "Name": "Bo", "Weight": null, "Note": "shy", "Photo": "AP8=", "Age": null},
    {"Pen": "b", "Tag": 1, "Kind": "keeper", "Name": null, "Pens": [1, 2], "Scans": ["AA=="], "Shifts": ["am"], "Senior": true},
    {"Pen": "b", "Tag": 2}]') item;

-- Discovery
SELECT path, type, items, frequency FROM dynamo_attributes('Zoo');
SELECT * FROM dynamo_attributes('Zoo', 'Kind', max_depth => 1) WHERE path IN ('Pen', 'Name', 'Vet', 'Vet.Name');
SELECT * FROM dynamo_attributes('Absent');
SELECT * FROM dynamo_attributes(NULL);
SELECT * FROM dynamo_attributes('Zoo', 'a..b');
SELECT * FROM dynamo_attributes('Zoo', max_depth => 0);
SELECT * FROM dynamo_attributes('Zoo', sample_percent => 0);

-- Discovery reads every item, unless it is asked to sample.
CALL create_table('Many', 'id', pk_type => 'N');
INSERT INTO dynamo."Many" SELECT n, dynamo_marshal(jsonb_build_object('id', n)) FROM generate_series(1, 20000) n;
CALL put_plain('Many', '[{"id": 20001, "rare": true}]');
SELECT path, type, items FROM dynamo_attributes('Many');
SELECT items BETWEEN 1 AND 20000, frequency FROM dynamo_attributes('Many', sample_percent => 50) WHERE path = 'id';
SELECT columns_of(dynamo_create_view('Many', 'all_sampled', sample_percent => 100));

-- Discovered columns: NULL fits any type, and mixed types make jsonb.
SELECT columns_of(dynamo_create_view('Zoo', 'zoo'));
SELECT columns_of(dynamo_create_view('Zoo', 'Animals', entity_attribute => 'Kind', entity => 'animal'));
SELECT * FROM "Animals" ORDER BY 1, 2;
SELECT columns_of(dynamo_create_view('Zoo', 'nobody', entity_attribute => 'Kind', entity => 'it''s \'));
SELECT columns_of(dynamo_create_view('Zoo', 'seconds', filter => 'Tag = :n AND attribute_not_exists(#k)',
                                     expression_values => '{":n": 2}', expression_names => '{"#k": "Kind"}', plain => true));
SELECT * FROM seconds;

-- Listed columns
CREATE SCHEMA "My Reports";
SELECT dynamo_create_view('Zoo', 'listed', view_schema => 'My Reports', columns => '[
    {"path": "Born", "type": "timestamptz"}, {"path": "Tag", "type": "numeric", "name": "tag"},
    {"path": "Vet.Name", "type": "text"}, {"path": "Tag", "type": "bigint"}, {"path": "Shifts", "type": "text[]"},
    {"path": "Vet.\"a.b\".Seen", "type": "timestamptz", "epoch_unit": "milliseconds", "name": "seen"}]');
SELECT columns_of('"My Reports".listed');
SELECT * FROM "My Reports".listed ORDER BY 1, 2;

-- Odd names stay data.
CALL create_table('Odd', 'item', 'pk');
SELECT dynamo_put_item('Odd', jsonb_object_agg(name, dynamo_escape(left(name, 12)) || position), plain => true)
FROM unnest(ARRAY['item', 'pk', 'sk', 'name', 'Name', 'select', 'ctid', 'a.b', 'a[0]', ' ', '$1 %s \', E'\1\1',
                  $$x"); DROP TABLE operands; --'$$, repeat('é', 40) || 'a', repeat('é', 40) || 'b', repeat('x', 64),
                  repeat('x', 54) || '~' || left(encode(sha256(repeat('x', 64)::bytea), 'hex'), 8)])
     WITH ORDINALITY names (name, position);
SELECT dynamo_create_view('Odd', 'odd"; --');
SELECT to_json(key), value FROM "odd""; --" v, json_each(to_json(v));

-- Refusals
SELECT dynamo_create_view('Zoo', 'zoo');
SELECT dynamo_create_view('Zoo', NULL);
SELECT dynamo_create_view('Zoo', repeat('v', 64));
SELECT dynamo_create_view('Zoo', 'v', view_schema => 'absent');
SELECT dynamo_create_view('Zoo', 'v', entity => 'animal');
SELECT dynamo_create_view('Zoo', 'v', '[]', filter => 'a = :missing');
SELECT dynamo_create_view('Zoo', 'v', expression_values => '{}');
SELECT dynamo_create_view('Zoo', 'v', '[]', sample_percent => 1);
SELECT dynamo_create_view('Zoo', 'v', 'null');
SELECT dynamo_create_view('Zoo', 'v', '["Name"]');
SELECT dynamo_create_view('Zoo', 'v', '[null]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name", "type": "text", "as": "n"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name", "type": "text) --"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name[", "type": "text"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name", "type": "text", "epoch_unit": "seconds"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "Name", "type": "timestamptz", "epoch_unit": "days"}]');
SELECT dynamo_create_view('Zoo', 'v', '[{"path": "a", "type": "text", "name": "n"}, {"path": "b", "type": "text", "name": "n"}]');
SELECT dynamo_put_item('Many', jsonb_object_agg('a' || n, n) || '{"id": 0}', plain => true) FROM generate_series(1, 1600) n;
SELECT dynamo_create_view('Many', 'v');

-- DeleteTable names what depends on the table.
CREATE TABLE notes (id numeric REFERENCES dynamo."Many");
SELECT dynamo_delete_table('Many');
DROP VIEW all_sampled;
DROP TABLE notes;
SELECT dynamo_delete_table('Many') ->> 'TableStatus';
