import type { Tally } from './index.ts';
import { field } from './proto.ts';

const MESSAGES_PER_PULL = 1_000;
const BYTES_PER_PULL = 9_000_000;
/** As long as Pub/Sub's own. */
const ACK_ID_LENGTH = 196;
const ID_LENGTH = 16;

let nextId = 10 ** (ID_LENGTH - 1);

/** Answers pulls with full batches of messages, each under a new id. */
export class Backlog {
  private readonly batches: { bytes: Buffer; ackIdsAt: number[] }[] = [];
  private readonly lentAt = new Map<string, number>();
  private pulls = 0;
  private endsAt: number | undefined;

  constructor(
    lines: readonly string[],
    private readonly forMs: number,
    private readonly tally: Tally,
  ) {
    const publishTime = field(4, field(1, Math.floor(Date.now() / 1000) - 10), field(2, 123_000_000));
    // Each message ends with its id and its ack id, which `pull` fills in.
    const [ackId, id] = [field(1, 'a'.repeat(ACK_ID_LENGTH)), field(3, '0'.repeat(ID_LENGTH))];
    for (let next = 0; next < lines.length; ) {
      const messages: Buffer[] = [];
      const ackIdsAt: number[] = [];
      for (let size = 0; size < BYTES_PER_PULL && messages.length < MESSAGES_PER_PULL; next++) {
        const data = field(1, lines[next % lines.length]!);
        messages.push(field(1, field(3, 1), field(2, data, publishTime, id), ackId));
        size += messages.at(-1)!.length;
        ackIdsAt.push(size - ACK_ID_LENGTH);
      }
      this.batches.push({ bytes: Buffer.concat(messages), ackIdsAt });
    }
  }

  pull(): Buffer | undefined {
    this.endsAt ??= performance.now() + this.forMs;
    if (performance.now() > this.endsAt) return undefined;
    const { bytes, ackIdsAt } = this.batches[this.pulls++ % this.batches.length]!;
    const answer = Buffer.from(bytes);
    this.lentAt.set(`${nextId}`, performance.now());
    for (const at of ackIdsAt) {
      const id = `${nextId++}`;
      answer.write(id, at, 'latin1');
      // The id ends where the ack id's tag and two bytes of length begin.
      answer.write(id, at - 3 - ID_LENGTH, 'latin1');
    }
    this.tally.pulled += ackIdsAt.length;
    return answer;
  }

  acknowledge(ackIds: readonly Buffer[]): void {
    this.tally.acknowledged += ackIds.length;
    this.tally.latencies.push(performance.now() - this.lentAt.get(ackIds[0]!.toString('latin1', 0, ID_LENGTH))!);
  }
}
