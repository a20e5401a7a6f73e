import { writeFileSync } from 'node:fs';
import { renderConfigReference } from './render.ts';

writeFileSync(new URL('../../docs/config.md', import.meta.url), renderConfigReference());
