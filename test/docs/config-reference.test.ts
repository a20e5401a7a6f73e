import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { renderConfigReference } from '../../scripts/config-reference/render.ts';

it('has docs/config.md say what the declarations do', () => {
  const page = readFileSync(new URL('../../docs/config.md', import.meta.url), 'utf8');
  expect(page, 'Run `npm run docs:config`.').toBe(renderConfigReference());
});
