import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { parseOptions } from '../../shared/config/parse-options.ts';
import { queryOptions } from '../../shared/queries/options.ts';
import { openQuery } from '../../shared/queries/query.ts';
import { addFormatOptions, examples, type FormatOptions, type GlobalOptions, namedValue } from '../options.ts';
import { withProgress } from '../output/progress.ts';
import { printRowSet } from '../output/rows.ts';
import { note } from '../output/terminal.ts';
import { openSession } from '../session/index.ts';

type Options = GlobalOptions & FormatOptions & { param?: Record<string, string>; maxGibBilled?: number };

export function define(command: Command): void {
  addFormatOptions(command)
    .argument('<sql>', 'a GoogleSQL statement, or - to read it from standard input')
    .option('--param <name=value>', 'the STRING value of @name; may be repeated', namedValue)
    .option('--max-gib-billed <n>', 'fail, at no cost, if the query would bill more', Number)
    .addHelpText(
      'after',
      examples(
        'sluice query "SELECT page, COUNT(*) AS views FROM clicks GROUP BY page"',
        'sluice query "SELECT * FROM orders WHERE shop = @shop" --param shop=eu --format csv > orders.csv',
        'sluice query - --project acme --max-gib-billed 10 < report.sql',
      ),
    )
    .action(async (sql: string) => {
      const options = command.optsWithGlobals<Options>();
      const query = sql === '-' ? await text(process.stdin) : sql;
      const given = { query, params: options.param, maxGiBBilled: options.maxGibBilled };
      const request = parseOptions(queryOptions, given, 'The query');
      const { instance } = await openSession(options);
      const result = await withProgress(() => 'Running the query', openQuery(instance, request));
      if (result.fields.length === 0) note('Done.');
      else await printRowSet(result, options);
    });
}
