\i test/regress/include/prelude.sql
CALL create_table('Values', 'id');
-- Stores a value and reads it back.
CREATE FUNCTION stored(value jsonb) RETURNS jsonb BEGIN ATOMIC
    SELECT dynamo_put_item('Values', jsonb_build_object('id', '{"S": "k"}'::jsonb, 'v', value));
    SELECT dynamo_get_item('Values', '{"id": {"S": "k"}}') -> 'v';
END;
CREATE FUNCTION number(digits text) RETURNS text RETURN stored(jsonb_build_object('N', digits)) ->> 'N';

-- The ten types; sets come back sorted.
SELECT stored('{"S": "naïve 😀 \"q\" \\ \n"}');
SELECT stored('{"N": "-12.5"}');
SELECT stored('{"B": "AP+A"}');
SELECT stored('{"BOOL": false}');
SELECT stored('{"NULL": true}');
SELECT stored('{"SS": ["b", "é", "a", "B", ""]}');
SELECT stored('{"NS": ["10", "9.0", "-1"]}');
SELECT stored('{"BS": ["/w==", "AA==", "gA=="]}');
SELECT stored('{"L": [{"N": "2.0"}, {"S": "a"}, {"L": [{"SS": ["y", "x"]}]}]}');
SELECT stored('{"M": {"a.b": {"M": {"N": {"N": "01"}}}, "S": {"NULL": true}}}');

-- Anything but a set may be empty.
SELECT stored('{"L": [{"S": ""}, {"B": ""}, {"L": []}, {"M": {}}]}');
SELECT stored('{"SS": []}');
SELECT stored('{"L": [{"NS": []}]}');
SELECT stored('{"M": {"a": {"M": {"b": {"BS": []}}}}}');

-- Numbers are normalised.
SELECT n, number(n) FROM unnest('{1e3,1000.0,+7,007,1.500,.5,5.,-0,-0.0e5,0e99,1E-3,-12.5e+1}'::text[]) n;
SELECT number('12345678901234567890123456789012345678');
SELECT number('0.00123456789012345678901234567890123456780000');
SELECT number('1e-130') = '0.' || repeat('0', 129) || '1';
SELECT number('-9.' || repeat('9', 37) || 'e125') = '-' || repeat('9', 38) || repeat('0', 88);
SELECT number('123456789012345678901234567890123456789');
SELECT number('1e126');
SELECT number('1e-131');
SELECT number('1e999999999999999999');
SELECT number('NaN');
SELECT number('Infinity');
SELECT number(' 1');
SELECT number('1 ');
SELECT number('0x10');
SELECT number('1_000');
SELECT number('1e');
SELECT number('');
SELECT stored('{"N": 1}');

-- Bad values
SELECT stored('{"SS": ["a", "a"]}');
SELECT stored('{"NS": ["1000", "1e3"]}');
SELECT stored('{"BS": ["AA==", "AA=="]}');
SELECT stored('{}');
SELECT stored('{"X": "a"}');
SELECT stored('{"S": "a", "N": "1"}');
SELECT stored('{"NULL": false}');
SELECT stored('"bare"');
SELECT stored('{"S": 1}');
SELECT stored('{"L": {}}');
SELECT stored('{"B": "not base64!"}');

-- U+0000 and U+0001 are escaped, in values and in names.
SELECT stored('{"M": {"a\u0001\u0001": {"SS": ["\u0002", "\u0001\u0002", "\u0001\u0001"]}}}');
SELECT stored('{"S": "a\u0001b"}');
SELECT stored('{"S": "a\u0001"}');

-- Nesting
SELECT stored(nested(32)) = nested(32);
SELECT stored(nested(33));
SELECT stored(nested(2000));

-- Plain JSON
SELECT dynamo_marshal('{"s": "a", "n": 1.50, "t": true, "z": null, "l": [1, []], "m": {"S": "a"}}');
SELECT dynamo_unmarshal('{"b": {"B": "AP8="}, "ns": {"NS": ["2", "1"]}, "z": {"NULL": true}, "m": {"M": {"a": {"L": []}}}}');
CALL put_plain('Values', '[{"id": "p", "exact": 0.12345678901234567890123456789012345678, "big": 1e30}]');
SELECT dynamo_get_item('Values', '{"id": "p"}', plain => true);
SELECT dynamo_get_item('Values', '{"id": {"S": "p"}}');
SELECT dynamo_get_item('Values', '{"id": "p"}');
SELECT dynamo_marshal('[1]');
SELECT dynamo_marshal('{"n": 1e126}');
SELECT dynamo_unmarshal('{"a": 1}');
