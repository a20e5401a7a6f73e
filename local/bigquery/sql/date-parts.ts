import { invalidQuery } from '../errors.ts';

export const INTERVAL_UNITS = [
  'MICROSECOND',
  'MILLISECOND',
  'SECOND',
  'MINUTE',
  'HOUR',
  'DAY',
  'WEEK',
  'MONTH',
  'QUARTER',
  'YEAR',
];
const WEEKDAYS = ['MONDAY', 'TUESDAY', 'WEDNESDAY', 'THURSDAY', 'FRIDAY', 'SATURDAY', 'SUNDAY'];
const TYPES: Record<string, string> = { date: 'DATE', datetime: 'TIMESTAMP', timestamp: 'TIMESTAMPTZ' };

function unit(part: string): string {
  if (!INTERVAL_UNITS.includes(part)) throw invalidQuery(`A valid date part name is required but found ${part}`);
  return `'${part}'`;
}

/** DuckDB's weeks start on Monday; BigQuery's on Sunday, unless the part names a day. */
function truncate(value: string, part: string): string {
  if (!part.includes('WEEK')) return `date_trunc(${unit(part)}, ${value})`;
  const firstDay = part === 'ISOWEEK' ? 'MONDAY' : part.slice('WEEK '.length) || 'SUNDAY';
  const shift = `INTERVAL ${WEEKDAYS.indexOf(firstDay)} DAY`;
  return `(date_trunc('week', ${value} - ${shift}) + ${shift})`;
}

/** DATE_TRUNC, DATETIME_TRUNC and TIMESTAMP_TRUNC. `kind` is the first word of the name. */
export function truncated(kind: string, value: string, part: string, zone?: string): string {
  if (zone) return `timezone(${zone}, ${truncate(`timezone(${zone}, CAST(${value} AS TIMESTAMPTZ))`, part)})`;
  return `CAST(${truncate(`CAST(${value} AS ${TYPES[kind]})`, part)} AS ${TYPES[kind]})`;
}

/** TIMESTAMP_DIFF counts whole units; the others count boundaries crossed. */
export function difference(kind: string, later: string, earlier: string, part: string): string {
  const [from, to] = [earlier, later].map((value) => `CAST(${value} AS ${TYPES[kind]})`) as [string, string];
  if (kind === 'timestamp') return `date_sub(${unit(part)}, ${from}, ${to})`;
  if (part.includes('WEEK')) return `(date_diff('day', ${truncate(from, part)}, ${truncate(to, part)}) // 7)`;
  return `date_diff(${unit(part)}, ${from}, ${to})`;
}

export function extracted(part: string, value: string): string {
  const special: Record<string, string> = {
    DATE: `CAST(${value} AS DATE)`,
    DATETIME: `CAST(${value} AS TIMESTAMP)`,
    TIME: `CAST(CAST(${value} AS TIMESTAMP) AS TIME)`,
    DAYOFWEEK: `(dayofweek(${value}) + 1)`,
    DAYOFYEAR: `dayofyear(${value})`,
    WEEK: `CAST(strftime(${value}, '%U') AS BIGINT)`,
    ISOWEEK: `week(${value})`,
    ISOYEAR: `isoyear(${value})`,
    MILLISECOND: `(millisecond(${value}) % 1000)`,
    MICROSECOND: `(microsecond(${value}) % 1000000)`,
  };
  return special[part] ?? `date_part(${unit(part)}, ${value})`;
}
