import type { Command } from 'commander';
import { queryRows } from '../../shared/queries/query.ts';
import { addFormatOptions, examples, type FormatOptions, type GlobalOptions } from '../options.ts';
import { withProgress } from '../output/progress.ts';
import { printRows } from '../output/rows.ts';
import { openSession } from '../session/index.ts';

export function define(command: Command): void {
  addFormatOptions(command)
    .argument('<sql>', 'a GoogleSQL statement')
    .addHelpText(
      'after',
      examples(
        'sluice query "SELECT page, COUNT(*) AS views FROM ingest.clicks GROUP BY page"',
        'sluice query "SELECT * FROM ingest.orders" --format csv > orders.csv',
      ),
    )
    .action(async (sql: string) => {
      const options = command.optsWithGlobals<GlobalOptions & FormatOptions>();
      const { instance } = await openSession(options);
      await printRows(await withProgress(() => 'Running the query', queryRows(instance, { sql })), options);
    });
}
