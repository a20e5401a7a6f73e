import type * as z from 'zod';
import { safeParse } from 'zod/v4/core';
import { messageOf } from '../errors.ts';
import { ExactNumber } from '../json/exact-number.ts';
import { formatPath, type PathStep, valueAt } from '../json/path.ts';
import { isJsonObject, type JsonObject } from '../json/value.ts';
import { Refusal } from '../pipeline/outcome.ts';
import { spellTimestamp } from '../types/calendar.ts';
import { holdsExactly } from '../types/conversions.ts';
import { toFloat64 } from '../types/numbers.ts';
import { TimeZone } from '../types/time-zone.ts';
import { toTimestamp } from '../types/times.ts';
import { unwrap, type ZodNode } from './zod-fields.ts';

/** What one row's preparation found. */
interface Notes {
  path: PathStep[];
  unknown?: string;
  /** Values that zod's own types would round, to put back if zod hands on their stand-ins unchanged. */
  exact: { path: PathStep[]; standIn: unknown; value: unknown }[];
}

/** Turns JSON into what zod expects, without changing the row. */
type Prepare = (value: unknown, notes: Notes) => unknown;

const toUtcTimestamp = toTimestamp({ zone: new TimeZone('UTC') });

/**
 * Runs a zod schema on rows read from JSON. Left alone, zod would drop unknown keys in silence, refuse every bigint
 * and date, and round what it coerces.
 */
export function zodValidator(
  schema: z.core.$ZodType,
): (row: JsonObject, ignoreUnknown: boolean) => JsonObject | Refusal {
  const prepare = preparer(schema as ZodNode);
  return (row, ignoreUnknown) => {
    const notes: Notes = { path: [], exact: [] };
    let result: z.core.util.SafeParseResult<unknown>;
    try {
      result = safeParse(schema, prepare(row, notes));
    } catch (error) {
      return new Refusal('invalid-value', `The schema threw: ${messageOf(error)}. Fix the schema, then replay.`);
    }
    if (notes.unknown !== undefined && !ignoreUnknown) return Refusal.unknownField(notes.unknown);
    if (!result.success) return refusalFor(result.error.issues[0]!, row);
    for (const { path, standIn, value } of notes.exact) {
      const parent = valueAt(result.data, path.slice(0, -1)) as Record<PathStep, unknown> | undefined;
      const kept = parent?.[path.at(-1)!];
      if (kept?.valueOf() === standIn?.valueOf()) parent![path.at(-1)!] = value;
    }
    return result.data as JsonObject;
  };
}

/**
 * Runs a zod schema on rows read from BigQuery, and gives what zod gives. Other columns are left out, and a null counts
 * as absent where the schema takes only that.
 */
export function zodReader(schema: z.core.$ZodType): (row: JsonObject) => JsonObject | Refusal {
  const prepare = preparer(schema as ZodNode);
  return (row) => {
    const notes: Notes = { path: [], exact: [] };
    const prepared = prepare(row, notes);
    const rounded = notes.exact.find(({ standIn }) => typeof standIn === 'number');
    if (rounded) {
      const message = `z.number() would round ${formatPath(rounded.path)}. Use z.bigint(), or z.coerce.string() for a decimal.`;
      return new Refusal('type-mismatch', message);
    }
    let result = safeParse(schema, prepared);
    if (!result.success) {
      for (const path of result.error.issues.map((issue) => issue.path as PathStep[]))
        if (valueAt(prepared, path) === null) delete (valueAt(prepared, path.slice(0, -1)) as JsonObject)[path.at(-1)!];
      result = safeParse(schema, prepared);
    }
    if (result.success) return result.data as JsonObject;
    const { path, message } = result.error.issues[0]!;
    return new Refusal('invalid-value', `${formatPath(path as PathStep[])}: ${message}.`);
  };
}

function refusalFor(issue: z.core.$ZodIssue, row: JsonObject): Refusal {
  const path = issue.path as PathStep[];
  const field = formatPath(path);
  if (issue.code === 'unrecognized_keys') return Refusal.unknownField(formatPath([...path, issue.keys[0]!]));
  if (issue.code === 'invalid_type' && (valueAt(row, path) ?? null) === null) return Refusal.missingField(field);
  const reason = issue.code === 'invalid_type' ? 'type-mismatch' : 'invalid-value';
  const subject = field ? `Field ${field}` : 'The row';
  return new Refusal(
    reason,
    `${subject} fails the schema: ${issue.message}. Fix the sender or the schema, then replay.`,
    field || undefined,
  );
}

function standIn(value: unknown, replacement: unknown, notes: Notes): unknown {
  notes.exact.push({ path: [...notes.path], standIn: replacement, value });
  return replacement;
}

function within(step: PathStep, prepare: Prepare, value: unknown, notes: Notes): unknown {
  notes.path.push(step);
  const prepared = prepare(value, notes);
  notes.path.pop();
  return prepared;
}

/** Compiles on first use, which ends the recursion of a schema that refers to itself. */
function preparer(node: ZodNode): Prepare {
  let compiled: Prepare | undefined;
  return (value, notes) => {
    compiled ??= compile(node);
    return compiled(value, notes);
  };
}

function compile(node: ZodNode): Prepare {
  const inner = unwrap(node, 'in');
  if (inner) return preparer(inner);
  const { def } = node._zod;
  switch (def.type) {
    case 'bigint':
      return (value) =>
        typeof value !== 'boolean' && !isJsonObject(value) && !Array.isArray(value) && /^-?\d{1,80}$/.test(`${value}`)
          ? BigInt(`${value}`)
          : value;
    case 'number':
      return (value, notes) => {
        if (!(value instanceof ExactNumber)) return value;
        return holdsExactly(toFloat64, value) ? Number(value.text) : standIn(value, Number(value.text), notes);
      };
    case 'date':
      return (value, notes) => {
        const micros = toUtcTimestamp(value);
        if (micros === undefined) return value;
        const date = new Date(typeof micros === 'object' ? (value as string) : spellTimestamp(micros as number));
        return standIn(value, date, notes);
      };
    case 'array': {
      const element = preparer(def.element as ZodNode);
      return (value, notes) =>
        Array.isArray(value) ? value.map((item, index) => within(index, element, item, notes)) : value;
    }
    case 'object': {
      const children = new Map(Object.entries(def.shape).map(([key, child]) => [key, preparer(child as ZodNode)]));
      const takesAnyKey = def.catchall !== undefined && def.catchall._zod.def.type !== 'never';
      return (value, notes) => {
        if (!isJsonObject(value)) return value;
        const prepared: JsonObject = takesAnyKey ? { ...value } : {};
        for (const key in value) {
          const child = children.get(key);
          if (child) prepared[key] = within(key, child, value[key], notes);
          else if (!takesAnyKey && value[key] !== undefined) notes.unknown ??= formatPath([...notes.path, key]);
        }
        return prepared;
      };
    }
    default:
      return (value) => value;
  }
}
