import type { Measure } from '../measure.ts';
import { coldStart } from './cold-start.ts';
import { csvLoad } from './csv-load.ts';
import { encode } from './encode.ts';
import { FUNCTION_MEASURES } from './functions.ts';
import { library } from './library.ts';

export const MEASURES: Measure[] = [encode, ...FUNCTION_MEASURES, coldStart, csvLoad, library];
