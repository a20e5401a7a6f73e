import { type LocalPipeline, startLocal } from 'bq-sluice/testing';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';

/** One local pipeline for a test file. Each test deploys its own routes on it, and uses tables of its own. */
export function usePipeline(config = {}, options = {}) {
  const lifts = [];
  let pipeline: LocalPipeline;
  beforeAll(async () => {
    pipeline = await startLocal(config, options);
  });
  afterEach(async () => {
    for (const lift of lifts.splice(0)) lift();
    await pipeline.settle();
    const { received, written, filtered, retrying, dead } = pipeline.counts();
    expect({ received, retrying }).toEqual({ received: written + filtered + dead, retrying: 0 });
    expect(pipeline.logs.splice(0).filter(({ event }) => event === 'sweep-failed')).toEqual([]);
  });
  afterAll(() => pipeline.close());

  return {
    get pipeline() {
      return pipeline;
    },
    /** Deploys one route, whose name is also its topic and by default its table. */
    async route(name, options = {}, rest = {}) {
      await pipeline.deploy({ routes: [{ name, from: { topic: name }, table: name, ...options }], ...rest });
      return {
        publish: (bodies, sending?) => pipeline.publish(name, bodies, sending),
        rows: (table = name) => pipeline.rows(table),
        deadLetters: () => pipeline.deadLetters({ route: name }),
        replay: (replaying?) => pipeline.replay({ route: name }, replaying),
      };
    },
    /** Adds a fault until the test ends, or until the result is called. */
    fault(rule) {
      lifts.push(pipeline.cloud.faults.add(rule));
      return lifts.at(-1);
    },
    /** Calls the events function as Pub/Sub would. */
    push(topic, id, data, { time = new Date(pipeline.cloud.clock.now()), ...rest } = {}) {
      const { deployment } = pipeline.instance;
      const message = { messageId: id, publishTime: time.toISOString(), data: Buffer.from(data).toString('base64') };
      const subscription = `projects/local/subscriptions/${deployment.subscription(topic)}`;
      return fetch(deployment.functionUrl('events'), {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ message, subscription, ...rest }),
      });
    },
    /** The names of the tables in the default dataset, Sluice's own included. */
    async tableNames() {
      const { bigquery, deployment } = pipeline.instance;
      const names = [];
      for await (const { tableReference } of bigquery.listTables(deployment.table('any')))
        names.push(tableReference.tableId);
      return names.sort();
    },
    logged: (event) => pipeline.logs.filter((entry) => entry.event === event),
    table: (spec) => pipeline.instance.bigquery.getTable(pipeline.instance.deployment.table(spec)),
  };
}

export const column = (rows, name) => rows.map((row) => row[name]);
export const range = (length, make = (n) => n) => Array.from({ length }, (_, n) => make(n));
