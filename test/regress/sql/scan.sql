\i test/regress/include/prelude.sql
CALL create_table('Grid', 'p', 's', 'N', 'N');
SELECT api('Scan', 'Grid');
SELECT count(*) FROM generate_series(0, 59) n,
    dynamo_put_item('Grid', jsonb_build_object('p', n / 3, 's', n % 3, 'n', n), plain => true);

-- Follows the cursors to the end.
CREATE FUNCTION pages(table_name text, request jsonb) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    page jsonb;
BEGIN
    LOOP
        page := api('Scan', table_name, request);
        RETURN NEXT page;
        EXIT WHEN NOT page ? 'LastEvaluatedKey';
        request := request || jsonb_build_object('ExclusiveStartKey', page -> 'LastEvaluatedKey');
    END LOOP;
END $$;
CREATE FUNCTION items(request jsonb) RETURNS jsonb
RETURN (SELECT jsonb_agg(item) FROM pages('Grid', request) page, jsonb_array_elements(page -> 'Items') item);

-- A filter may mention keys.
SELECT api('Scan', 'Grid', '{"Select": "COUNT"}');
SELECT dynamo_scan('Grid', 'p = :p AND s > :s', '{":p": 7, ":s": 0}', plain => true);
SELECT api('Scan', 'Grid', '{"FilterExpression": "p = s AND n > p", "Select": "COUNT"}');
SELECT count(*) FROM dynamo_scan('Grid', max_items => 7);

-- Paging gives the items of one pass, in the same order.  A full last page has a cursor.
SELECT size, items(jsonb_build_object('Limit', size)) = items('{}'),
       (SELECT count(*) FROM pages('Grid', jsonb_build_object('Limit', size)))
FROM unnest('{1,7,30,61}'::integer[]) size;
SELECT page -> 'Count', page -> 'ScannedCount', page ? 'LastEvaluatedKey'
FROM pages('Grid', '{"Limit": 25, "FilterExpression": "attribute_exists(gone)"}') page;

-- Segments share out the items, and keep each partition key together.
SELECT total, count(*), count(DISTINCT item), count(DISTINCT (item -> 'p', segment)), count(DISTINCT segment) > 1
FROM unnest('{1,2,3,4,7,64}'::integer[]) total, generate_series(0, total - 1) segment,
     jsonb_array_elements(items(jsonb_build_object('Segment', segment, 'TotalSegments', total, 'Limit', 4))) item
GROUP BY total ORDER BY total;
SELECT count(*), count(DISTINCT item) FROM generate_series(0, 4) s, dynamo_scan('Grid', segment => s, total_segments => 5) item;
SELECT api('Scan', 'Grid', '{"Segment": 999999, "TotalSegments": 1000000}');
SELECT api('Scan', 'Grid', '{"Segment": 0}');
SELECT api('Scan', 'Grid', '{"TotalSegments": 2}');
SELECT api('Scan', 'Grid', '{"Segment": 2, "TotalSegments": 2}');
SELECT api('Scan', 'Grid', '{"Segment": -1, "TotalSegments": 2}');
SELECT api('Scan', 'Grid', '{"Segment": 0, "TotalSegments": 1000001}');

-- A cursor must be a key, and of this segment.
SELECT api('Scan', 'Grid', '{"ExclusiveStartKey": {"p": {"N": "1"}}}');
SELECT api('Scan', 'Grid', '{"Segment": 0, "TotalSegments": 2, "Limit": 1}') -> 'LastEvaluatedKey' AS cursor \gset
SELECT api('Scan', 'Grid', jsonb_build_object('Segment', 1, 'TotalSegments', 2, 'ExclusiveStartKey', :'cursor'::jsonb));

-- It outlives its item.
SELECT api('Scan', 'Grid', '{"Limit": 20}') -> 'LastEvaluatedKey' AS cursor \gset
SELECT dynamo_delete_item('Grid', :'cursor');
SELECT api('Scan', 'Grid', jsonb_build_object('Select', 'COUNT', 'ExclusiveStartKey', :'cursor'::jsonb));

-- A page ends at 1 MB read, however little is returned.  These keys are too long for pk to hold whole.
CALL create_table('Large', 'id');
SELECT count(*) FROM generate_series(1, 10) n, dynamo_put_item('Large', item_of_size(repeat('k', 2000) || n, 300000));
SELECT page - 'LastEvaluatedKey' FROM pages('Large', '{"Select": "COUNT"}') page;
SELECT count(*), count(DISTINCT item) FROM dynamo_scan('Large', projection => 'id') item;
