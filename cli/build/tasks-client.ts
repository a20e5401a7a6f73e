import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

/** The Cloud Tasks client reads its JSON from computed paths, which a bundle does not have. This makes them imports. */
export const tasksClientJson: Plugin = {
  name: 'tasks-client-json',
  setup(bundler) {
    bundler.onLoad({ filter: /@google-cloud[\\/]tasks[\\/].*_client\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace(
        /getJSON\(path\.join\(dirname, ([^)]*)\)\)/g,
        (_, parts: string) => `require('./${parts.replaceAll("'", '').replaceAll(', ', '/')}')`,
      ),
    }));
  },
};
