import { ConfigError } from '../shared/errors.ts';
import { TOPIC_SOURCE } from '../shared/events/topics.ts';
import { DryRun, type Explanation } from '../shared/explain/index.ts';
import { explainTopic } from '../shared/explain/messages.ts';
import type { Message } from '../shared/pipeline/envelope.ts';
import { readMessage } from '../shared/pipeline/read-message.ts';
import { Routes } from '../shared/routing/routes.ts';
import type { Instance } from '../shared/runtime/instance.ts';
import { attributesOf, type MessageOptions, type NumberedMessage, topicOf } from './messages.ts';

/** What would become of messages if they were published, or with `route`, given straight to that route. */
export async function explainMessages(
  instance: Instance,
  messages: Iterable<NumberedMessage> | AsyncIterable<NumberedMessage>,
  options: MessageOptions & { route?: string },
): Promise<Explanation[]> {
  const time = Math.round(instance.clock.now());
  const attributes = attributesOf(options);
  async function* enveloped(source: string): AsyncGenerator<Message> {
    for await (const { line, bytes } of messages)
      yield { envelope: { source, id: `line ${line}`, time, attributes }, bytes };
  }
  if (options.route === undefined) {
    const topic = topicOf(instance.config, options);
    return explainTopic(instance, topic, enveloped(TOPIC_SOURCE + topic));
  }
  const routes = instance.get(Routes);
  const route = routes.named(options.route);
  if (!route) {
    const names = routes.all.map(({ name }) => name).join(', ');
    throw new ConfigError(`The config has no route "${options.route}". Give --route one of: ${names}.`);
  }
  const run = new DryRun(route);
  for await (const message of enveloped(route.name)) await run.add(readMessage(message));
  return [await run.finish()];
}
