import { expect, it, onTestFinished } from 'vitest';
import { Quotas } from '../../../local/bigquery/quotas.ts';
import { createKernel } from '../../../local/kernel/index.ts';

it('allows a table 1,500 loads in any day', () => {
  const { clock, folder } = createKernel('local', undefined);
  onTestFinished(() => folder.close());
  const quotas = new Quotas(clock);
  for (let load = 0; load < 1500; load++) quotas.take('imports', 'table');
  clock.advance(23 * 3_600_000);
  expect(() => quotas.take('imports', 'table')).toThrow('exceeded quota for imports');
  quotas.take('imports', 'other');
  clock.advance(3_600_000);
  quotas.take('imports', 'table');
});
