import type { Command } from 'commander';

interface Entry {
  summary: string;
  /** Only the command that runs is loaded. */
  load(): Promise<{ define(command: Command): void }>;
}

/** In the order that `sluice --help` shows. */
export const COMMANDS: Record<string, Entry> = {
  publish: { summary: 'Publish each line of a file as a message.', load: () => import('./publish.ts') },

  query: { summary: 'Run SQL and print its rows.', load: () => import('./query.ts') },
};
