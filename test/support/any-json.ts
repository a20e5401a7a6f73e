import fc from 'fast-check';
import { parse } from 'lossless-json';

const quoted = (texts) => fc.constantFrom(...texts.map((text) => JSON.stringify(text)));

export const numberText = fc.oneof(
  fc.constantFrom(
    ...'0 -0 0.0 10.0 1.50 1e3 1E+2 1e21 1e-7 1e400 1e-400 5e-324 9007199254740993 1.7976931348623157e308'.split(' '),
    ...'9223372036854775807 9223372036854775808 -9223372036854775808 18446744073709551616 0.1234567891'.split(' '),
  ),
  fc.integer().map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?(e-?\d{1,2})?$/),
  fc.stringMatching(/^[1-9]\d{28}\d{0,15}$/),
);

const scalar = fc.oneof(
  fc.constantFrom('null', 'true', 'false', '"\\ud800"', '"a\\u0000\\"\\\\"'),
  numberText,
  quoted(['', ' ', '007', '20.50', 'true', 'NaN', '2024-01-02', ',1234567890123456789', '9e999]']),
  quoted(['2024-01-02T03:04:05Z', '1969-12-31 23:59:59.999999+01:00', '2024-01-02T03:04:05.1234567Z']),
  fc.string({ unit: 'binary' }).map((text) => JSON.stringify(text)),
);

/** Few enough that objects share keys, and with every kind of trouble that a key can bring. */
const key = fc.oneof(
  { weight: 5, arbitrary: quoted(['a', 'b', 'id']) },
  {
    weight: 3,
    arbitrary: quoted(['A', 'a_2', 'a b', 'a_b', 'a.b', 'a[0]', '', '0', 'é', 'É', '名', 'İ', 'ß', 'ſ', '😀']),
  },
  {
    weight: 2,
    arbitrary: quoted(['_sluice_id', '_SLUICE_AT', '_TABLE_x', 'constructor', 'toJSON', 'then', '\ud800', '"']),
  },
);

/** The text of any JSON object. */
export const { object: objectText } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4, depthSize: 'medium' }, scalar, tie('object'), tie('array')),
  array: fc
    .oneof(...[scalar, numberText, tie('object'), tie('value')].map((item) => fc.array(item, { maxLength: 3 })))
    .map((items) => `[${items.join(', ')}]`),
  object: fc
    .uniqueArray(fc.tuple(key, tie('value')), { selector: ([name]) => name, maxLength: 4 })
    .map((members) => `{${members.map((member) => member.join(':'))}}`),
}));

/** One spelling for each number, with every digit. */
export function canonicalNumber(text) {
  const [, sign, whole, fraction = '', exponent = 0] = /^([-+]?)(\d*)\.?(\d*)(?:e(.+))?$/i.exec(`${text}`);
  const digits = `${whole}${fraction}`.replace(/^0+/, '');
  const short = digits.replace(/0+$/, '');
  return short
    ? `${sign === '-' ? '-' : ''}${short}e${Number(exponent) - fraction.length + digits.length - short.length}`
    : '0';
}

/** Parses with lossless-json. Numbers come as `{ $number }`, in their canonical spelling. */
export function parseExactly(text) {
  return parse(text, null, (digits) => {
    // C and Python print a double with 17 digits, which stand for the same number as its shortest spelling.
    const double = Number(digits);
    const isPrinted =
      !Number.isInteger(double) &&
      Number.isFinite(double) &&
      canonicalNumber(double.toPrecision(17)) === canonicalNumber(digits);
    return { $number: canonicalNumber(isPrinted ? double : digits) };
  });
}
