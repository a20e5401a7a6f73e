import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { presets } from 'bq-sluice';
import { expect, it } from 'vitest';
import stripeConfig from '../../examples/stripe/sluice.config.ts';
import { column } from '../support/pipeline.ts';
import { useWebhooks } from './support.ts';

const local = useWebhooks({ GITHUB_SECRET: 'one', STRIPE_SECRET: 'two' });
const example = (path) => readFileSync(new URL(`../../examples/${path}`, import.meta.url));
const typeAt = (fields, [name, ...rest]) => {
  const field = fields.find((candidate) => candidate.name === name);
  return rest.length > 0 ? typeAt(field.fields, rest) : field?.type;
};
const typesOf = async (table, paths) => {
  const fields = await local.pipeline.schema(table);
  return paths.map((path) => typeAt(fields, path.split('.')));
};

it("gives GitHub's own sample events a table each, with times as TIMESTAMP and free-form maps as JSON", async () => {
  const { pipeline } = local;
  await pipeline.deploy({ routes: [presets.github({ redact: ['sender'], types: { 'installation.id': 'STRING' } })] });
  const kinds = ['push', 'installation', 'repository_dispatch', 'ping'];
  const events = createRequire(import.meta.url)('@octokit/webhooks-examples').filter(({ name }) =>
    kinds.includes(name),
  );
  for (const { name, examples } of events) await pipeline.post('github', examples, { event: name });

  for (const { name, examples } of events)
    expect(column(await pipeline.rows(`github_${name}`), '_sluice_rescued')).toEqual(examples.map(() => null));
  expect(await typesOf('github_push', ['repository.pushed_at', 'sender'])).toEqual(['TIMESTAMP', undefined]);
  expect(await typesOf('github_installation', ['installation.created_at', 'installation.id'])).toEqual([
    'TIMESTAMP',
    'STRING',
  ]);
  expect(await typesOf('github_repository_dispatch', ['client_payload'])).toEqual(['JSON']);
  expect(await typesOf('github_ping', ['hook.config.url', 'hook.config.secret'])).toEqual(['STRING', undefined]);
});

it("keeps a Stripe object's history and its latest state, without its secrets", async () => {
  const { pipeline } = local;
  await pipeline.deploy(stripeConfig);
  for (const stage of ['succeeded', 'created']) await pipeline.post('stripe', example(`stripe/payment-${stage}.json`));
  const history = await pipeline.rows('stripe_payment_intent');
  expect(history).toMatchObject([
    {
      created: '2025-03-04T09:30:00.000000Z',
      metadata: { 'order no.': 'A-17' },
      stripe_event: { id: 'evt_example_2' },
    },
    { stripe_event: { type: 'payment_intent.created', created: '2025-03-04T09:30:00.000000Z' } },
  ]);
  expect(await typesOf('stripe_payment_intent', ['metadata', 'canceled_at'])).toEqual(['JSON', 'TIMESTAMP']);
  const latest = await pipeline.rows('stripe_latest_payment_intent');
  expect(latest).toMatchObject([{ id: 'pi_example', status: 'succeeded' }]);
  expect(JSON.stringify([history, latest])).not.toContain('secret');
});

it('takes Stripe events whose object has no id, and thin events that hold none', async () => {
  const { pipeline } = local;
  await pipeline.deploy(stripeConfig);
  await pipeline.post('stripe', { id: 'evt_1', created: 1, data: { object: { object: 'balance', livemode: false } } });
  await pipeline.post('stripe', { id: 'evt_2', object: 'v2.core.event', created: '2025-03-04T09:30:00.000Z' });
  expect(await pipeline.rows('stripe_balance')).toHaveLength(1);
  expect(await pipeline.rows('stripe_v2_core_event')).toMatchObject([{ created: '2025-03-04T09:30:00.000000Z' }]);
  expect(await pipeline.deadLetters()).toEqual([]);
});
