import type { v1 } from '@google-cloud/pubsub';
import type { Instance } from '../runtime/instance.ts';
import { insist } from './insist.ts';

export interface OutgoingMessage {
  data: Buffer;
  attributes?: Record<string, string>;
}

const MESSAGES_PER_CALL = 1_000;
/** A call may take 10 MB. A larger message goes alone. */
const BYTES_PER_CALL = 4_000_000;

async function openPublisher(instance: Instance): Promise<v1.PublisherClient> {
  const { v1 } = await import('@google-cloud/pubsub');
  const client = new v1.PublisherClient(await instance.access.grpcClientOptions());
  instance.onClose(() => client.close());
  return client;
}

/** Publishes to a topic, named logically, in order. A call whose answer is lost is repeated, and so are its messages. */
export async function publish(
  instance: Instance,
  topic: string,
  messages: Iterable<OutgoingMessage> | AsyncIterable<OutgoingMessage>,
): Promise<number> {
  const client = await instance.once(openPublisher);
  let batch: OutgoingMessage[] = [];
  let bytes = 0;
  let count = 0;
  const send = async (): Promise<void> => {
    const request = { topic: instance.deployment.topic(topic), messages: batch };
    if (batch.length > 0) await insist(() => client.publish(request, { timeout: 60_000, retry: null }), 8);
    count += batch.length;
    batch = [];
    bytes = 0;
  };
  for await (const message of messages) {
    const size = message.data.length + JSON.stringify(message.attributes ?? {}).length;
    if (batch.length >= MESSAGES_PER_CALL || bytes + size > BYTES_PER_CALL) await send();
    batch.push(message);
    bytes += size;
  }
  await send();
  return count;
}
