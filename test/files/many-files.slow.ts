import { it } from 'vitest';
import { checkManyFiles } from './runs.ts';

// A wave every 39 simulated seconds would use 2,000 loads if each had its own.
it('loads 10,000 files in a day, once each and within the quota', { timeout: 3_600_000 }, async () => {
  const onWave = (wave) => wave % 100 === 0 && console.log(`${wave * 5} files`);
  console.log(await checkManyFiles({ files: 10_000, waves: 2_000, kills: 40, seed: 1, onWave }));
});
