import type { IncomingMessage } from 'node:http';
import { contentTypeOf } from '../http/body.ts';
import type { Reply } from '../http/reply.ts';
import { LIMITS, MiB } from '../limits.ts';
import { Admission, type Hold } from '../pipeline/admission.ts';
import type { Message } from '../pipeline/envelope.ts';
import { deliverAll, ingest } from '../pipeline/ingest.ts';
import { Refusal } from '../pipeline/outcome.ts';
import { inflate, inflatedSize, refuseMessage } from '../pipeline/read-message.ts';
import { Receipt } from '../pipeline/receipt.ts';
import type { Route } from '../routing/route.ts';
import { Routes } from '../routing/routes.ts';
import { finishesBy } from '../runtime/deadline.ts';
import { SECOND } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import { batchRefusal, objectionsTo } from './all-or-nothing.ts';
import { AttributeFilter } from './attributes.ts';
import { asJsonText, type Delivery, messageOf, messagesOf } from './delivery.ts';
import type { WebhookSource } from './options.ts';
import type { RequestHeaders } from './proof.ts';
import { replyFor } from './replies.ts';
import { addWhenFree, Lobby } from './room.ts';
import { keysOf, secretsOf } from './secrets.ts';
import { type Sender, senderOf } from './senders.ts';
import { readSlack } from './slack.ts';

/** Rows that are unwritten by then go to Cloud Tasks, which leaves time for that to hang too within Slack's 3 s. */
const WRITE_WITHIN_MS = SECOND;
const WRITE_MS_PER_MIB = 200;
/** A refusal leaves this long before its sender stops listening. A large body is worth finishing even after that. */
const ANSWER_TRAVELS_MS = 200;
const PATIENCE_MS_PER_MIB = SECOND;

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
    const isOwn = ({ options: { from } }: Route): boolean => 'webhook' in from && from.webhook === source.webhook;
    this.routes = instance.get(Routes).all.filter(isOwn);
    this.sender = senderOf(source);
    this.filter = new AttributeFilter(this.sender.proof?.secretHeaders ?? [], secretsOf(source, instance.env));
  }

  /** Verifies a request, and answers once its rows are durable. Rejects if they are not by the time that its sender leaves. */
  async receive(request: IncomingMessage, query: string): Promise<Reply> {
    const headers = { ...request.headers, 'content-type': contentTypeOf(request), 'set-cookie': undefined };
    const checkBody = this.checkHeaders(headers);
    return this.instance.get(Lobby).read(request, async (bytes) => {
      checkBody?.(bytes);
      const source = `webhook:${this.source.webhook}`;
      const time = Math.round(this.instance.clock.now());
      const delivery = { source, time, headers, ...this.filter.read(headers, query) };
      const size = Math.min(inflatedSize(bytes), LIMITS.bodyBytes);
      const giveUpAt =
        performance.now() + this.sender.patienceMs - ANSWER_TRAVELS_MS + (size / MiB) * PATIENCE_MS_PER_MIB;

      const hold = this.instance.get(Admission).hold();
      await addWhenFree(hold, size * this.routes.length, giveUpAt);
      const deadline = performance.now() + WRITE_WITHIN_MS + (size / MiB) * WRITE_MS_PER_MIB;
      // Work that outlives its answer still takes memory.
      const reply = this.store(bytes, delivery, deadline, hold).finally(hold.release);
      if (await finishesBy(reply, giveUpAt)) return reply;
      throw new Error('BigQuery, Cloud Tasks and Cloud Storage were all too slow.');
    });
  }

  private checkHeaders(headers: RequestHeaders): ((body: Buffer) => void) | undefined {
    const { proof } = this.sender;
    if (!proof) return undefined;
    this.keys ??= keysOf(this.source, proof, this.instance.env);
    return proof.check(headers, this.keys, this.source.toleranceSeconds);
  }

  private async store(bytes: Buffer, delivery: Delivery, deadline: number, hold: Hold): Promise<Reply> {
    const { routes, sender, source } = this;
    const body = inflate(bytes);
    // Gzip can understate its size.
    if (!(body instanceof Refusal)) hold.add(Math.max(0, body.length - inflatedSize(bytes)));
    let json = body instanceof Refusal ? body : asJsonText(body, delivery);
    if (json instanceof Refusal) {
      const messages = [messageOf(bytes, delivery, sender)];
      return replyFor(await this.refuse(messages, json, deadline), messages, source);
    }
    if (source.verify === 'slack') {
      const read = readSlack(json);
      if ('challenge' in read) return { status: 200, body: read };
      json = read;
    }

    const messages = messagesOf(json, delivery, sender);
    const objections = source.allOrNothing ? await objectionsTo(routes, messages) : undefined;
    if (objections) {
      await this.refuse(messages, batchRefusal(objections), deadline);
      return replyFor(objections, messages, source);
    }
    const receipt = new Receipt();
    await Promise.all(routes.map((route) => ingest(route, messages, { deadline }, receipt)));
    return replyFor(receipt, messages, source);
  }

  /** Keeps each message whole, as a dead letter of each route. */
  private async refuse(messages: readonly Message[], refusal: Refusal, deadline: number): Promise<Receipt> {
    const receipt = new Receipt();
    const inputs = messages.map((message) => refuseMessage(message, refusal));
    await Promise.all(this.routes.map((route) => deliverAll(route, inputs, { deadline }, receipt)));
    return receipt;
  }
}
