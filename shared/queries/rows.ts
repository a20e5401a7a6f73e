import { readNumber } from '../json/decimal.ts';
import { parseJson } from '../json/parse.ts';
import type { JsonObject } from '../json/value.ts';
import type { Field } from '../schema/fields.ts';
import { spellTimestamp } from '../types/calendar.ts';

/** A row as the REST API sends it, with timestamps in microseconds. */
export interface RestRow {
  f?: { v?: unknown }[];
}

/** Reads a row exactly: numbers as `number` or `ExactNumber`, JSON as nested values, timestamps as ISO text. */
export function readRestRow(fields: readonly Field[], row: RestRow): JsonObject {
  return Object.fromEntries(
    fields.map((field, index) => {
      const cell = row.f?.[index]?.v;
      if (field.mode !== 'REPEATED') return [field.name, readCell(field, cell)];
      return [field.name, ((cell ?? []) as { v: unknown }[]).map(({ v }) => readCell(field, v))];
    }),
  );
}

function readCell(field: Field, cell: unknown): unknown {
  if (cell === null || cell === undefined) return null;
  const text = cell as string;
  switch (field.type) {
    case 'RECORD':
      return readRestRow(field.fields ?? [], cell);
    case 'INT64':
    case 'NUMERIC':
    case 'BIGNUMERIC':
      return readNumber(text);
    case 'FLOAT64':
      return Number(text);
    case 'BOOL':
      return text === 'true';
    case 'TIMESTAMP':
      return spellTimestamp(BigInt(text));
    case 'JSON':
      return parseJson(text);
    case 'RANGE': {
      const bounds = text.slice(1, -1).split(', ');
      const [start, end] = bounds.map((bound) =>
        /^(?:UNBOUNDED|NULL)$/.test(bound) ? null : readCell({ name: '', type: field.rangeElementType!.type }, bound),
      );
      return { start, end };
    }
    default:
      return text;
  }
}
