import type { Command } from 'commander';
import { type OutgoingMessage, publish } from '../../shared/google/pubsub.ts';
import { linesOf, openInput } from '../input-lines.ts';
import { addFaultOptions, examples } from '../options.ts';
import { settleAndReport } from '../output/counts.ts';
import { withProgress } from '../output/progress.ts';
import { note, plural } from '../output/terminal.ts';
import { openSession, type SessionOptions } from '../session/index.ts';

export function define(command: Command): void {
  addFaultOptions(command)
    .argument('<file>', 'a JSON message on each line, or - for standard input')
    .option('--table <name>')
    .option('--topic <name>', '', 'events')
    .addHelpText('after', examples('sluice publish clicks.ndjson --table clicks'))
    .action(async (file: string) => {
      const options = command.optsWithGlobals<SessionOptions & { table?: string; topic: string }>();
      const input = await openInput(file);
      const session = await openSession(options);
      const attributes = options.table === undefined ? undefined : { table: options.table };
      let sent = 0;
      async function* messages(): AsyncGenerator<OutgoingMessage> {
        for await (const { bytes } of linesOf(input)) {
          sent++;
          yield { data: bytes, attributes };
        }
      }
      await withProgress(() => plural(sent, 'message'), publish(session.instance, options.topic, messages()));
      note(`Published ${plural(sent, 'message')} to ${options.topic}.`);
      await settleAndReport(session);
    });
}
