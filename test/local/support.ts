import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { v1 } from '@google-cloud/pubsub';
import { Storage } from '@google-cloud/storage';
import { CloudTasksClient } from '@google-cloud/tasks';
import { credentials } from '@grpc/grpc-js';
import { OAuth2Client } from 'google-auth-library';
import { onTestFinished } from 'vitest';
import { type LocalCloud, type LocalCloudOptions, startLocalCloud } from '../../local/index.ts';

export const authClient = new OAuth2Client();
authClient.setCredentials({ access_token: 'local' });

/** Call options that show the test the cloud's first answer. */
export const noRetry = { retry: null, timeout: 10_000 } as any;

export const topicPath = (name: string) => `projects/local/topics/${name}`;
export const subscriptionPath = (name: string) => `projects/local/subscriptions/${name}`;
export const queuePath = (name: string) => `projects/local/locations/here/queues/${name}`;

/** Google's clients, pointed at a cloud until the test ends. */
export function clientsOf({ projectId, http, grpc }: LocalCloud['endpoints']) {
  const port = Number(grpc.split(':')[1]);
  const options: any = {
    projectId,
    authClient,
    apiEndpoint: '127.0.0.1',
    port,
    sslCreds: credentials.createInsecure(),
  };
  const closing = <Client extends { close(): Promise<void> }>(client: Client) => {
    onTestFinished(() => client.close());
    return client;
  };
  const publisher = closing(new v1.PublisherClient(options));
  const subscriber = closing(new v1.SubscriberClient(options));
  return {
    publisher,
    subscriber,
    tasks: closing(new CloudTasksClient(options)),
    storage: new Storage({ projectId, apiEndpoint: http, retryOptions: { autoRetry: false } }),
    async publish(topic: string, ...bodies: string[]) {
      const messages = bodies.map((body) => ({ data: Buffer.from(body) }));
      return (await publisher.publish({ topic: topicPath(topic), messages }, noRetry))[0].messageIds!;
    },
    async pull(name: string, maxMessages = 1000) {
      const request = { subscription: subscriptionPath(name), maxMessages, returnImmediately: true };
      return (await subscriber.pull(request, noRetry))[0].receivedMessages!;
    },
    async acknowledge(name: string, received: { ackId?: string | null }[]) {
      const ackIds = received.map(({ ackId }) => ackId!);
      await subscriber.acknowledge({ subscription: subscriptionPath(name), ackIds }, noRetry);
    },
  };
}

/** A cloud and its clients, for the length of one test. */
export async function startCloud(options?: LocalCloudOptions) {
  const cloud = await startLocalCloud(options);
  onTestFinished(() => cloud.close());
  return { cloud, ...clientsOf(cloud.endpoints) };
}

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  /** On the simulated clock. */
  time: number;
}

/** Stands where a function would: records each delivery, and answers with the status that `answer` gives. */
export async function startReceiver(
  answer: (request: Received, count: number) => number | Promise<number> = () => 204,
) {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const { url: path = '', headers } = request;
    const received = { path, headers, body: await text(request), time: Number(headers['x-local-time']) };
    response.writeHead(await answer(received, requests.push(received))).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

export const pushedText = ({ body }: Received) => Buffer.from(JSON.parse(body).message.data, 'base64').toString();

/** The simulated time between deliveries, in whole units, which are chosen to dwarf the real time that passes too. */
export const gaps = (requests: Received[], unitMs: number) =>
  requests.slice(1).map(({ time }, index) => Math.floor((time - requests[index]!.time) / unitMs));

export const numbered = (count: number) => Array.from({ length: count }, (_, index) => String(index));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}
