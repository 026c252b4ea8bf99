\i test/regress/include/prelude.sql
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE TABLE sample AS SELECT '{
    "s": {"S": "naïve"}, "n": {"N": "-12.5"}, "i": {"N": "7"}, "b": {"B": "AP8="}, "t": {"BOOL": false},
    "z": {"NULL": true}, "ss": {"SS": ["a", "b"]}, "ns": {"NS": ["1", "2.5"]}, "bs": {"BS": ["AA==", "/w=="]},
    "l": {"L": [{"S": "x"}, {"N": "1"}, {"BOOL": true}, {"B": "AA=="}, {"M": {"k": {"S": "deep"}}}]},
    "empty": {"L": []}, "m": {"M": {"S": {"N": "1"}, "a.b": {"S": "dotted"}}},
    "GSI1-PK": {"S": "bare"}, "size": {"S": "not reserved"}, "say \"hi\"": {"S": "quoted"}}'::jsonb AS item;

-- Each accessor answers for its own type, and gives NULL for the rest.
SELECT path, jsonb_strip_nulls(to_jsonb(answers)) FROM sample,
    unnest('{s,n,i,b,t,z,ss,ns,bs,m,missing}'::text[]) path,
    LATERAL (SELECT dynamo_type(item, path) AS type, dynamo_text(item, path) AS text,
                    dynamo_numeric(item, path) AS numeric, dynamo_bigint(item, path) AS bigint,
                    dynamo_boolean(item, path) AS boolean, dynamo_bytea(item, path) AS bytea,
                    dynamo_text_array(item, path) AS texts, dynamo_numeric_array(item, path) AS numerics,
                    dynamo_boolean_array(item, path) AS booleans, dynamo_bytea_array(item, path) AS byteas) answers;
SELECT path, dynamo_text_array(item, path), dynamo_numeric_array(item, path), dynamo_boolean_array(item, path),
       dynamo_bytea_array(item, path) FROM sample, unnest('{l,empty}'::text[]) path;
SELECT path, dynamo_jsonb(item, path) FROM sample, unnest('{s,n,b,t,z,ns,l,m,missing}'::text[]) path;

-- Paths
SELECT path, dynamo_text(item, path) FROM sample, unnest(ARRAY[
    'l[0]', 'l[4].k', 'l[5]', 'l[2147483647]', 'ss[0]', 'm[0]', 's.S', 'l.k', 'm.a.b', 'm."a.b"', '"m"."a.b"',
    'GSI1-PK', 'size', '"say ""hi"""', 'S']) path;
SELECT dynamo_text('{}', '');
SELECT dynamo_text('{}', 'a.');
SELECT dynamo_text('{}', '[0]');
SELECT dynamo_text('{}', 'a[]');
SELECT dynamo_text('{}', 'a[-1]');
SELECT dynamo_text('{}', 'a[2147483648]');
SELECT dynamo_text('{}', 'a[0]b');
SELECT dynamo_text('{}', '"a');
SELECT dynamo_text('{}', 'a' || repeat('.a', 32));
SELECT dynamo_text(jsonb_build_object('a', nested(32)), 'a' || repeat('.a', 31));

-- A PL/pgSQL variable is a constant within one evaluation only.
DO $$
DECLARE
    item jsonb := '{"a": {"S": "1"}, "b": {"S": "2"}}';
    name text;
BEGIN
    FOREACH name IN ARRAY '{a,b}'::text[] LOOP
        RAISE NOTICE '% %', dynamo_text(item, name), dynamo_matches(item, name || ' = :v', '{":v": {"S": "2"}}');
    END LOOP;
END $$;

-- Numbers are exact, and bigint never rounds.
SELECT n, dynamo_numeric(item, 'n'), dynamo_bigint(item, 'n')
FROM unnest('{0,1e3,2.0,-0.5,9223372036854775807,9223372036854775808,-9223372036854775808,
              0.12345678901234567890123456789012345678}'::text[]) n,
     jsonb_build_object('n', jsonb_build_object('N', n)) item;

SELECT count(*), count(*) FILTER (WHERE dynamo_numeric(item, 'n')::text <> trim_scale(n::numeric)::text)
FROM unnest('{"",-}'::text[]) sign, generate_series(0, 20) whole, generate_series(0, 20) fraction,
     unnest('{0,1,9}'::text[]) digit,
     concat(sign, repeat('9', least(whole, 18)), '.' || nullif(repeat('0', fraction - 1) || left(digit, fraction), '')) n,
     jsonb_build_object('n', jsonb_build_object('N', n)) item
WHERE whole + fraction > 0;

-- Times, which no setting affects
CREATE FUNCTION moment(value anyelement, unit text = 'seconds') RETURNS timestamptz LANGUAGE sql
SET TimeZone = 'Asia/Tokyo' SET DateStyle = 'SQL, DMY'
AS $$SELECT dynamo_timestamp(dynamo_marshal(jsonb_build_object('t', value)), 't', unit)$$;
SELECT t, moment(t) FROM unnest('{2024-02-29,2020-06-21T19:18,2020-06-21T19:18:07,"2020-06-21 19:18:07.5Z",
    2020-06-21T19:18:07.123456789Z,2020-06-21T00:30:00+05:30,2020-06-21T23:00:00-0800,2020-06-21T12:00+02,
    2016-12-31T23:59:60Z,0001-01-01,9999-12-31T23:59:59Z}'::text[]) t;
SELECT count(*), count(moment(t)) FROM unnest('{"",now,2023-02-29,2020-13-01,2020-00-10,2020-01-00,2020-6-21,
    2020-06-21T,2020-06-21T24:00,2020-06-21T10,2020-06-21T10:00:00.,2020-06-21T10:00+5,2020-06-21T10:00+05:,
    2020-06-21Z,"2020-06-21T10:00Z ",1592767087}'::text[]) t;
SELECT moment(1592767087), moment(1592767087.25), moment(-1.5), moment(1e20), moment(-1e12), moment(true);
SELECT moment(1592767087250, 'milliseconds'), moment(1592767087250001, 'microseconds'),
       moment(1592767087250001999, 'nanoseconds'), moment(5, 'nanoseconds');
SELECT moment(1, 'ms');

-- JSON that is no typed item
SELECT dynamo_text('{"a": "plain"}', 'a');
SELECT dynamo_text('{"a": {"S": 1}}', 'a');
SELECT dynamo_text('{"a": {"L": {}}}', 'a[0]');
SELECT dynamo_text('{"a": {}}', 'a');
SELECT dynamo_text('["a"]', 'a');
SELECT dynamo_numeric('{"a": {"N": "NaN"}}', 'a');
SELECT dynamo_numeric('{"a": {"N": "1.2.3"}}', 'a');
SELECT dynamo_numeric('{"a": {"N": "-"}}', 'a');
SELECT dynamo_text_array('{"a": {"SS": [1]}}', 'a');

-- Conditions
SELECT condition, dynamo_matches(item, condition, values_in(condition), names_in(condition)) FROM sample, unnest(ARRAY[
    'i = :7', 'i > :7', 'absent <> :7', 'absent < :7', 'contains(ss, :b) AND size(l) = :5', 'l[4].k = :deep',
    'attribute_exists(#size) AND NOT begins_with(#size, :x)', 'attribute_not_exists(m.S)']) condition;
SELECT dynamo_matches(item, 'n BETWEEN :low AND :high', '{":low": -13, ":high": -12}', plain => true) FROM sample;
SELECT dynamo_matches('{"n": {"N": "1.0e1"}, "ss": {"SS": ["z", "m", "a"]}}', 'n = :n AND contains(ss, :s)',
                      '{":n": 10, ":s": "z"}', plain => true) AS not_canonical;
SELECT dynamo_matches(NULL, 'attribute_not_exists(a)'), dynamo_matches('{}', 'attribute_not_exists(a)'),
       dynamo_matches('{}', NULL);
SELECT dynamo_matches(NULL, 'a = ');
SELECT dynamo_matches('{}', 'a = :v');
SELECT dynamo_matches('{}', 'a = :v', '{":v": 1}');
SELECT dynamo_matches('{}', 'a = :v', '[]');
SELECT dynamo_matches('{}', 'attribute_exists(#a)', expression_names => '{"#a": 1}');
SELECT dynamo_matches('{"a": 1}', 'attribute_exists(a)');

-- Marshalling sets and binary values
SELECT dynamo_marshal('{"tags": ["b", "a"], "sizes": [2, "1.0"], "photo": "AP8=", "price": "1.50", "none": null}',
                      '{"tags": "SS", "sizes": "NS", "photo": "B", "price": "N", "none": "SS", "absent": "BS"}');
SELECT dynamo_marshal('{"pages": [{"scans": ["/w==", "AA=="]}, {"scans": null, "n": [1]}]}', '{"pages": [{"scans": "BS"}]}');
SELECT dynamo_bytea(item, 'hex') = bytes, dynamo_bytea(item, 'wrapped') = bytes
FROM decode(repeat('00ff', 100), 'hex') bytes,
     dynamo_marshal(jsonb_build_object('hex', bytes, 'wrapped', encode(bytes, 'base64')), '{"hex": "B", "wrapped": "B"}') item;
SELECT dynamo_marshal(dynamo_unmarshal(item), '{"b": "B", "ss": "SS", "ns": "NS", "bs": "BS"}') - 'l' = item - 'l' FROM sample;
SELECT dynamo_marshal('{"a": ["x", 1]}', '{"a": "SS"}');
SELECT dynamo_marshal('{"a": "x"}', '{"a": "SS"}');
SELECT dynamo_marshal('{"a": []}', '{"a": "SS"}');
SELECT dynamo_marshal('{"a": ["x", "x"]}', '{"a": "SS"}');
SELECT dynamo_marshal('{"a": [1]}', '{"a": {"b": "B"}}');
SELECT dynamo_marshal('{}', '{"a": {"b": "set"}}');
SELECT dynamo_marshal('{}', '["SS"]');
