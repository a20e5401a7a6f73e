import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const FENCED = /^( *)```(\w*)([^\n]*)\n(.*?)^\1```$/gms;
const IMPLIED_IMPORTS = { defineConfig: "import { defineConfig } from 'bq-sluice';", z: "import * as z from 'zod';" };

function withImpliedImports(code) {
  const missing = Object.entries(IMPLIED_IMPORTS).filter(
    ([name]) => new RegExp(`\\b${name}[.(]`).test(code) && !new RegExp(`import [^;]*\\b${name}\\b`).test(code),
  );
  return missing.map(([, line]) => line).join('') + code;
}

/**
 * A `ts` block is a whole module. With `export default` it is a config, with `no-run` it is only type-checked, and
 * otherwise it is a script. A block of any language with `title="NAME"` is a file that later blocks can use.
 */
function blocksOf(text) {
  return [...text.matchAll(FENCED)].flatMap(({ 1: indent, 2: language, 3: flags, 4: indented, index }) => {
    const title = /title="([^"]+)"/.exec(flags)?.[1];
    if (language !== 'ts' && !title) return [];
    const code = indented.replace(new RegExp(`^${indent}`, 'gm'), '');
    const line = text.slice(0, index).split('\n').length;
    const isConfig = language === 'ts' && /^export default/m.test(code);
    const kind = flags.includes('no-run') ? 'types' : isConfig ? 'config' : title ? 'file' : 'script';
    return { kind, file: title ?? `line-${line}.ts`, code: language === 'ts' ? withImpliedImports(code) : code };
  });
}

const paths = [...readdirSync(ROOT), ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];

export const PAGES = paths
  .filter((path) => path === 'README.md' || /^docs\/.*\.md$/.test(path))
  .map((path) => {
    const text = readFileSync(join(ROOT, path), 'utf8');
    return { path, prose: text.replace(FENCED, ''), blocks: blocksOf(text) };
  });
