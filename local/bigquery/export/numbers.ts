import type { Field } from '../schema/fields.ts';
import { parseScaled, scaleOf } from '../values/decimal.ts';
import { formatText } from '../values/format.ts';
import { parseDatetimeMicros, parseDays, parseTimeMicros, parseTimestampMicros } from '../values/time.ts';
import type { Value } from '../values/value.ts';

/** The integer by which binary formats hold a value: days, microseconds, or a decimal without its point. */
export function integerOf(field: Field, value: Value): bigint {
  const text = value as string;
  switch (field.type) {
    case 'TIMESTAMP':
      return parseTimestampMicros(text);
    case 'DATETIME':
      return parseDatetimeMicros(text);
    case 'DATE':
      return BigInt(parseDays(text));
    case 'TIME':
      return BigInt(parseTimeMicros(text));
    case 'NUMERIC':
    case 'BIGNUMERIC':
      return parseScaled(formatText(field, value), scaleOf(field));
    default:
      return BigInt(text);
  }
}
