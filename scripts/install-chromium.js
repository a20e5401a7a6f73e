// Lets `npm run test:browser` work on a bare Debian machine.
import { execSync, spawnSync } from 'node:child_process';

if (!process.env.CHROMIUM && spawnSync('chromium', ['--version']).error) {
  if (spawnSync('apt-get', ['--version']).error) {
    console.error('Chromium is not on the PATH. Install it, or set CHROMIUM to the path of Chromium or Chrome.');
    process.exit(1);
  }
  const apt = `${process.getuid() === 0 ? '' : 'sudo '}env DEBIAN_FRONTEND=noninteractive apt-get -qq`;
  execSync(`${apt} update && ${apt} install --yes --no-install-recommends chromium`, {
    stdio: ['ignore', 'ignore', 2],
  });
}
