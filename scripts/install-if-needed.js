// Lets `npm start` and `npm test` work as the first command in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync(new URL('../node_modules/.package-lock.json', import.meta.url))) {
  execSync('npm ci --ignore-scripts --no-audit --no-fund', { stdio: ['ignore', 2, 2] });
}
