import type { FormatOptions } from '../options.ts';
import { hasZone, isoClock, isoMoment } from './dates.ts';
import { numberText, plainScale } from './numbers.ts';
import type { Cell } from './rows.ts';

/** What a cell shows, as bits, so that a whole column is summed up by OR. */
export const Trait = {
  text: 1,
  bool: 1 << 1,
  number: 1 << 2,
  date: 1 << 3,
  time: 1 << 4,

  /** Has a fraction when read with a decimal point, or with a decimal comma. */
  pointFraction: 1 << 5,
  commaFraction: 1 << 6,
  /** Can be read with one decimal separator only, or with either but as different numbers. */
  onlyPoint: 1 << 7,
  onlyComma: 1 << 8,
  eitherSeparator: 1 << 9,

  onlyDayFirst: 1 << 10,
  onlyMonthFirst: 1 << 11,
  eitherOrder: 1 << 12,
  clock: 1 << 13,
  zoned: 1 << 14,
  unzoned: 1 << 15,

  /** May as well be a code, a phone number or a score: `0E0`, `+4930123`, `3:16`. It counts only next to `convincing` cells. */
  doubtful: 1 << 16,
  convincing: 1 << 17,
} as const;

export const KINDS = Trait.text | Trait.bool | Trait.number | Trait.date | Trait.time;

const BOOLEAN = /^(?:true|false)$/i;
const CODE_LIKE = /^[+(]?[\d ]+[-)]?$|^\d+e\d+$|^(?:\d{1,3}\.){3}\d{3}$/i;
const FRACTION = /\.|e-/i;
/** Rules out most text before any dearer test. */
const MAY_BE_TYPED = /^(?:[-+−(.,]{0,2}\d|[a-z]{3,9}[.,]? (?:[a-z]{3,9} )?\d)/i;
const LONGEST_DATE = 64;
const POINT = 0x2e;

export function readBoolean(text: string): boolean | undefined {
  return BOOLEAN.test(text) ? text.length === 4 : undefined;
}

function numberTraits(text: string): number {
  const point = numberText(text, '.');
  const comma = numberText(text, ',');
  if (point === undefined && comma === undefined) return 0;
  let traits: number = Trait.number;
  if (point && FRACTION.test(point)) traits |= Trait.pointFraction;
  if (comma && FRACTION.test(comma)) traits |= Trait.commaFraction;
  if (CODE_LIKE.test(text)) traits |= Trait.doubtful;
  else if (/\D/.test(text)) traits |= Trait.convincing;
  if (point === comma) return traits;
  return traits | (point && comma ? Trait.eitherSeparator : point ? Trait.onlyPoint : Trait.onlyComma);
}

function dateTraits(text: string, { dateOrder }: FormatOptions): number {
  const preferred = isoMoment(text, dateOrder ?? 'DMY', dateOrder !== undefined);
  const other = dateOrder || (preferred && text[4] === '-') ? preferred : isoMoment(text, 'MDY', false);
  const iso = preferred ?? other;
  if (!iso) return 0;
  const traits = Trait.date | (iso.length > 10 ? Trait.clock : 0) | (hasZone(iso) ? Trait.zoned : Trait.unzoned);
  if (preferred === other) return traits;
  if (!preferred || !other) return traits | (preferred ? Trait.onlyDayFirst : Trait.onlyMonthFirst);
  // Wherever dates are written with points, the day comes first.
  return /^\d+\./.test(text) ? traits : traits | Trait.eitherOrder;
}

function timeTraits(text: string): number {
  const iso = isoClock(text);
  if (!iso || hasZone(iso)) return 0;
  return Trait.time | (text.length === 4 ? Trait.doubtful : Trait.convincing);
}

const PLAIN_FRACTION = Trait.number | Trait.pointFraction | Trait.convincing;

/** No bits for an empty cell. */
export function traitsOf(cell: Cell, options: FormatOptions): number {
  if (typeof cell !== 'string') {
    return FRACTION.test(cell.text) ? PLAIN_FRACTION | Trait.commaFraction : Trait.number;
  }
  const text = cell.trim();
  if (text === '' || text === options.nullMarker) return 0;
  const scale = plainScale(text, POINT);
  if (scale === 0) return text.startsWith('-') ? Trait.number | Trait.convincing : Trait.number;
  if (scale > 0 && scale !== 3) return PLAIN_FRACTION | Trait.onlyPoint;
  if (!MAY_BE_TYPED.test(text)) return readBoolean(text) === undefined ? Trait.text : Trait.bool;
  if (text.length > LONGEST_DATE) return Trait.text;
  if (text[4] === '-' && text.length >= 10) return dateTraits(text, options) || Trait.text;
  return numberTraits(text) || timeTraits(text) || dateTraits(text, options) || Trait.text;
}
