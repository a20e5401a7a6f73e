import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseScaled, scaledText } from '../../../local/bigquery/values/decimal.ts';
import { parseDays, parseTimestampMicros, timestampText } from '../../../local/bigquery/values/time.ts';

const seeded = { seed: 1, numRuns: 500 };

it('writes and reads any timestamp as Date does, to the microsecond', () => {
  const milliseconds = fc.integer({ min: -62_135_596_800_000, max: 253_402_300_799_999 });
  const property = fc.property(milliseconds, fc.integer({ min: 1, max: 999 }), (ms, extra) => {
    const micros = BigInt(ms) * 1000n + BigInt(extra);
    const text = new Date(ms).toISOString().replace('Z', `${String(extra).padStart(3, '0')}Z`);
    expect([timestampText(micros), parseTimestampMicros(text)]).toEqual([text, micros]);
  });
  fc.assert(property, seeded);
});

it.each(['2023-02-29', '1900-02-29', '2024-04-31', '2024-13-01', '2024-01-00', '0000-01-01'])(
  'refuses the date %s',
  (text) => {
    expect(() => parseDays(text)).toThrow('Could not parse');
  },
);

it('writes and reads any decimal exactly', () => {
  const property = fc.property(
    fc.bigInt(),
    fc.constantFrom(0, 9, 38),
    (scaled, scale) => parseScaled(scaledText(scaled, scale), scale) === scaled,
  );
  fc.assert(property, seeded);
});
