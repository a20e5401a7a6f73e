import type { Measure } from '../measure.ts';
import { coldStart } from './cold-start.ts';
import { encode } from './encode.ts';
import { FUNCTION_MEASURES } from './functions.ts';

export const MEASURES: Measure[] = [encode, ...FUNCTION_MEASURES, coldStart];
