import { defineConfig } from 'vitest/config';
import base from '../vitest.config.ts';

// Suites that are long, install programs or need a cloud. Each has an npm script, and none is part of `npm test`.
export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/**/*.slow.ts'], testTimeout: 900_000, hookTimeout: 1_800_000 },
});
