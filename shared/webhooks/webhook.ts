import type { IncomingMessage } from 'node:http';
import { contentTypeOf, readBody } from '../http/body.ts';
import type { Reply } from '../http/reply.ts';
import { MiB } from '../limits.ts';
import { abandonMessage } from '../pipeline/abandon.ts';
import type { Hold } from '../pipeline/admission.ts';
import { ingest } from '../pipeline/ingest.ts';
import { Refusal } from '../pipeline/outcome.ts';
import { inflate } from '../pipeline/read-message.ts';
import { Receipt } from '../pipeline/receipt.ts';
import type { Route } from '../routing/route.ts';
import { Routes } from '../routing/routes.ts';
import { SECOND } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import { AttributeFilter } from './attributes.ts';
import { asJsonText, type Delivery, messageOf, messagesOf } from './delivery.ts';
import type { WebhookSource } from './options.ts';
import type { RequestHeaders } from './proof.ts';
import { replyFor } from './replies.ts';
import { keysOf, secretsOf } from './secrets.ts';
import { type Sender, senderOf } from './senders.ts';
import { readSlack } from './slack.ts';

/** Rows that are unwritten by then go to Cloud Tasks, which leaves time for that to fail too within Slack's 3 s. */
const WRITE_WITHIN_MS = SECOND;
const WRITE_MS_PER_MIB = 200;

/** One URL, and the routes behind it. */
export class Webhook {
  private readonly routes: readonly Route[];
  private readonly sender: Sender;
  private readonly filter: AttributeFilter;
  private keys: Buffer[] | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly source: WebhookSource,
  ) {
    this.routes = instance
      .get(Routes)
      .all.filter(({ options: { from } }) => 'webhook' in from && from.webhook === source.webhook);
    this.sender = senderOf(source);
    this.filter = new AttributeFilter(this.sender.proof?.secretHeaders ?? [], secretsOf(source, instance.env));
  }

  /** Verifies a request, and answers once its rows are durable. */
  async receive(request: IncomingMessage, query: string, hold: Hold): Promise<Reply> {
    const headers = { ...request.headers, 'content-type': contentTypeOf(request), 'set-cookie': undefined };
    const checkBody = this.checkHeaders(headers);
    const bytes = await readBody(request, hold, 10 * SECOND);
    checkBody?.(bytes);

    const attributes = this.filter.attributesOf(headers, query);
    const delivery: Delivery = {
      source: `webhook:${this.source.webhook}`,
      time: Math.round(this.instance.clock.now()),
      headers,
      attributes,
      queried: query ? [...new URLSearchParams(query).keys()].filter((name) => Object.hasOwn(attributes, name)) : [],
    };
    const deadline = performance.now() + WRITE_WITHIN_MS + (bytes.length / MiB) * WRITE_MS_PER_MIB;
    const body = inflate(bytes);
    let json = body instanceof Refusal ? body : asJsonText(body, delivery);
    const receipt = new Receipt();
    if (json instanceof Refusal) {
      const [refusal, message] = [json, messageOf(bytes, delivery, this.sender)];
      await Promise.all(this.routes.map((route) => abandonMessage(this.instance, route, message, refusal, receipt)));
      return replyFor(receipt, [message], this.source.allOrNothing);
    }
    if (this.source.verify === 'slack') {
      const read = readSlack(json);
      if ('challenge' in read) return { status: 200, body: read };
      json = read;
    }
    const messages = messagesOf(json, delivery, this.sender);
    await Promise.all(this.routes.map((route) => ingest(route, messages, { deadline }, receipt)));
    return replyFor(receipt, messages, this.source.allOrNothing);
  }

  private checkHeaders(headers: RequestHeaders): ((body: Buffer) => void) | undefined {
    const { proof } = this.sender;
    if (!proof) return undefined;
    this.keys ??= keysOf(this.source, proof, this.instance.env);
    return proof.check(headers, this.keys, this.source.toleranceSeconds);
  }
}
