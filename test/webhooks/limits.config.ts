import { defineConfig, presets } from '../../shared/index.ts';

export default defineConfig({
  routes: [
    presets.github({ secret: 'SECRET' }),
    { name: 'app', from: { webhook: 'app', verify: 'none' }, table: 'app' },
  ],
});
