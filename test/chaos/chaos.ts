import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { startBundled } from '../support/bundled.ts';
import config from './sluice.config.ts';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const TOPICS = config.routes.map(({ from }) => from.topic);
const TABLES = ['swept_0', 'swept_1', 'once', 'pulled', 'strict', 'dated'];
const INSTANCES = 3;

/** Sends events in waves. Each wave brings a new field, and a function is killed in the middle of its appends. */
export async function runChaos({ events, waves, seed, faultRate = 0.05, ackEarly = false, onWave = (_wave) => {} }) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 100_003 });
  let drawn = 0;
  const below = (limit) => draws[drawn++ % draws.length] % limit;
  const functions = ackEarly ? { events: { nodeOptions: ['--require', here('ack-early.cjs')] } } : {};
  const { pipeline, processOf, close } = await startBundled(here('sluice.config.ts'), {
    instances: INSTANCES,
    functions,
  });
  const { cloud } = pipeline;
  const sent = { confirmed: new Set(), unconfirmed: new Set(), bad: new Set() };
  let kills = 0;
  let appendsUntilKill = 0;
  cloud.onCall(({ method, token }) => {
    if (method !== 'AppendRows' || --appendsUntilKill !== 0) return;
    kills++;
    for (const instance of [below(INSTANCES), below(INSTANCES)])
      void processOf(token, instance).then((running) => running.stop('SIGKILL'));
  });

  let serial = 0;
  function makeLine(topic, wave, names) {
    const event = `e${serial++}e`;
    const isBad = below(100) === 0;
    names.push(event);
    if (isBad) sent.bad.add(event);
    const at = isBad ? '1990-01-01T00:00:00Z' : new Date(cloud.clock.now()).toISOString();
    const line = JSON.stringify({
      event,
      shard: below(2),
      amount: isBad ? 'lots' : 5,
      at,
      [`field${below(wave + 1)}`]: event,
    });
    return isBad && topic !== 'strict' && topic !== 'dated' ? line.slice(0, -1) : line;
  }

  /** A publisher's retry would be a new message, so a call that fails is not repeated, and its events may or may not exist. */
  async function publishSome(wave, most) {
    const topic = TOPICS[below(TOPICS.length)];
    const names = [];
    const messages = [];
    while (messages.length < 10 && names.length < most) {
      const length = Math.min(most - names.length, below(2) ? 1 : 1 + below(30));
      messages.push({ data: btoa(Array.from({ length }, () => makeLine(topic, wave, names)).join('\n')) });
    }
    const url = `${cloud.endpoints.http}/v1/projects/local/topics/${topic}:publish`;
    const reply = await fetch(url, { method: 'POST', body: JSON.stringify({ messages }) }).catch(() => undefined);
    for (const name of names) sent[reply?.ok ? 'confirmed' : 'unconfirmed'].add(name);
  }

  try {
    cloud.faults.set({ rate: faultRate, seed });
    for (let wave = 0; wave < waves; wave++) {
      appendsUntilKill = 1 + below(8);
      const goal = Math.ceil((events * (wave + 1)) / waves);
      while (sent.confirmed.size < goal) await publishSome(wave, goal - sent.confirmed.size);
      await cloud.settle({ forMs: 20_000 });
      onWave(wave);
    }
    await cloud.settle();
    // Work that was acknowledged too early gets its chance to finish.
    if (ackEarly) await sleep(5_000).then(() => cloud.settle());
    cloud.faults.set(undefined);
    const logged = (name, weigh = () => 1) =>
      pipeline.logs.filter(({ event }) => event === name).reduce((sum, entry) => sum + weigh(entry), 0);
    return {
      ...(await audit(pipeline, sent)),
      kills,
      retryTasks: logged('retrying'),
      repeatsSwept: logged('swept', ({ removed }) => removed),
      schemaChanges: logged('table-widened'),
    };
  } finally {
    await close();
  }
}

async function audit(pipeline, { confirmed, unconfirmed, bad }) {
  const copies = new Map();
  const letters = new Map();
  let damaged = 0;
  // A table that was never made has no rows, so the events that were meant for it count as lost.
  const select = async (columns, table) =>
    (await pipeline.schema(table)).length > 0 ? pipeline.query(`SELECT ${columns} FROM ingest.${table}`) : [];
  for (const table of TABLES) {
    const added = (await pipeline.schema(table)).map(({ name }) => name).filter((name) => name.startsWith('field'));
    const columns = `event, ${added.length > 0 ? `COALESCE(${added.join(', ')})` : 'event'} AS added`;
    for (const { event, added: value } of await select(columns, table)) {
      copies.set(event, (copies.get(event) ?? 0) + 1);
      if (value !== event) damaged++;
    }
  }
  // The table itself, not the list, which would hide a letter that is there twice.
  for (const letter of await select('payload, may_have_been_written', 'sluice_dead_letters')) {
    for (const event of new Set(letter.payload.match(/e\d+e/g)))
      letters.set(event, [...(letters.get(event) ?? []), letter]);
  }

  const faults = { lost: 0, repeated: 0, deadWithoutCause: 0, damaged };
  for (const event of [...confirmed, ...unconfirmed]) {
    const rows = copies.get(event) ?? 0;
    const dead = letters.get(event) ?? [];
    if (rows + dead.length === 0 && confirmed.has(event)) faults.lost++;
    if (rows > 1 || dead.length > 1 || (rows === 1 && dead.length === 1 && !dead[0].may_have_been_written))
      faults.repeated++;
    if (dead.length > 0 && !bad.has(event)) faults.deadWithoutCause++;
  }
  return { events: confirmed.size, written: copies.size, dead: letters.size, faults };
}
