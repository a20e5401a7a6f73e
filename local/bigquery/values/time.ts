import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../kernel/durations.ts';
import { BadValue, unparsable } from './value.ts';

const DAY_MICROS = 86_400_000_000n;
const MIN_MICROS = -62_135_596_800_000_000n;
const MAX_MICROS = 253_402_300_799_999_999n;
const DATE = /^(\d{4})-(\d\d?)-(\d\d?)$/;
const TIME = /^([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d)(?:\.(\d{1,6}))?$/;
const TIMESTAMP =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ Tt]([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d)(?:\.(\d{1,6}))?)?)? ?([Zz]|UTC|[+-]\d\d?(?::?\d\d)?)?$/;

/** The calendar repeats after 400 years, and Date.UTC misreads the years before 100. */
const FOUR_CENTURIES_MS = 146_097 * DAY_MS;

/** Milliseconds at the start of a day, or NaN if the calendar has no such day. */
function startOfDay(year: number, month: number, day: number): number {
  const start = Date.UTC(year + 400, month - 1, day);
  const exists =
    year > 0 && month >= 1 && month <= 12 && day >= 1 && (day <= 28 || start < Date.UTC(year + 400, month, 1));
  return exists ? start - FOUR_CENTURIES_MS : Number.NaN;
}

export function parseDays(text: string): number {
  const [, year, month, day] = DATE.exec(text) ?? [];
  const ms = startOfDay(Number(year), Number(month), Number(day));
  if (Number.isNaN(ms)) throw unparsable('DATE', text);
  return ms / DAY_MS;
}

export function parseTimeMicros(text: string): number {
  const match = TIME.exec(text);
  if (!match) throw unparsable('TIME', text);
  return (
    ((Number(match[1]) * 60 + Number(match[2])) * 60 + Number(match[3])) * 1e6 + Number((match[4] ?? '').padEnd(6, '0'))
  );
}

export function parseDatetimeMicros(text: string): bigint {
  const [date = '', time = '0:0:0', ...rest] = text.split(/[ Tt]/);
  if (rest.length > 0 || !DATE.test(date) || !TIME.test(time)) throw unparsable('DATETIME', text);
  return BigInt(parseDays(date) * DAY_MS) * 1000n + BigInt(parseTimeMicros(time));
}

export function parseTimestampMicros(text: string, timeZone?: string): bigint {
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = '', zone] = TIMESTAMP.exec(text) ?? [];
  const wall = startOfDay(Number(year), Number(month), Number(day)) + ((+hour * 60 + +minute) * 60 + +second) * 1000;
  if (Number.isNaN(wall)) throw unparsable('TIMESTAMP', text);
  const offset =
    zone || !timeZone ? offsetMs(zone ?? 'Z') : zoneOffsetMs(timeZone, wall - zoneOffsetMs(timeZone, wall));
  return BigInt(wall - offset) * 1000n + BigInt(fraction.padEnd(6, '0'));
}

function offsetMs(zone: string): number {
  if (zone === 'Z' || zone === '+00') return 0;
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d?):?(\d\d)?/.exec(zone) ?? [];
  return (sign === '-' ? -1 : 1) * (+hours * HOUR_MS + +minutes * MINUTE_MS);
}

const zones = new Map<string, Intl.DateTimeFormat>();

function zoneOffsetMs(timeZone: string, at: number): number {
  try {
    if (!zones.has(timeZone))
      zones.set(timeZone, new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }));
  } catch {
    throw new BadValue(`Invalid time zone: ${timeZone}`);
  }
  return offsetMs(zones.get(timeZone)!.format(at));
}

/** Neighbouring rows mostly share their day, and formatting one is slow. */
let lastDate = { days: 0, text: '1970-01-01' };

export function dateText(days: number): string {
  if (!(days >= -719_162 && days <= 2_932_896)) throw new BadValue(`Date field value is out of range: ${days}`);
  if (lastDate.days !== days) lastDate = { days, text: new Date(days * DAY_MS).toISOString().slice(0, 10) };
  return lastDate.text;
}

export function timeText(micros: number): string {
  if (!(micros >= 0 && micros < DAY_MS * 1000)) throw new BadValue(`Time field value is out of range: ${micros}`);
  const [seconds, fraction] = [Math.floor(micros / 1e6), micros % 1e6];
  const two = (value: number): string => String(Math.floor(value)).padStart(2, '0');
  const whole = `${two(seconds / 3600)}:${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
  return fraction === 0 ? whole : `${whole}.${String(fraction).padStart(6, '0')}`;
}

/** `2024-01-02T03:04:05`, with six decimals unless they are all zero. */
export function datetimeText(micros: bigint): string {
  if (micros < MIN_MICROS || micros > MAX_MICROS)
    throw new BadValue(`Timestamp field value is out of range: ${micros}`);
  const ofDay = (micros - MIN_MICROS) % DAY_MICROS;
  return `${dateText(Number((micros - ofDay) / DAY_MICROS))}T${timeText(Number(ofDay))}`;
}

export function timestampText(micros: bigint): string {
  return `${datetimeText(micros)}Z`;
}
