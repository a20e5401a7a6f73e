import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { COMMANDS } from '../../cli/commands/index.ts';
import { PAGES, ROOT } from './pages.ts';

const pageAt = (path) => PAGES.find((page) => page.path === path);
const anchorsOf = ({ prose }) =>
  Array.from(prose.matchAll(/^#+ (.*)$/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('links only to files and headings that exist', () => {
  const broken = PAGES.flatMap(({ path, prose }) =>
    [...prose.matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(path), file) : path;
        if (!existsSync(join(ROOT, target))) return true;
        return anchor && pageAt(target) && !anchorsOf(pageAt(target)).includes(anchor);
      })
      .map(([link]) => `${path}: ${link}`),
  );
  expect(broken).toEqual([]);
});

it('lists every command', () => {
  const { prose } = pageAt('docs/commands.md');
  expect(Object.keys(COMMANDS).filter((name) => !prose.includes(`| \`${name}`))).toEqual([]);
});
