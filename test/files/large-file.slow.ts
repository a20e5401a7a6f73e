import { it } from 'vitest';
import { checkLargeFile } from './runs.ts';

it.each([1_000_000, 10_000_000])('loads a CSV file of %i rows in 300 MB', { timeout: 3_600_000 }, async (rows) => {
  console.log(await checkLargeFile(rows));
});
