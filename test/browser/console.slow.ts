import { execSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { Workspace } from '../support/command.ts';

const SCREENSHOTS = '.tools/screenshots';
const HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
const config = (more = '') => `
  import { presets } from 'bq-sluice';
  import { z } from 'zod';
  const item = z.object({ sku: z.string(), quantity: z.int() });
  const Order = z.object({ id: z.bigint(), city: z.string(), total: z.number(), items: z.array(item), ${more} });
  export default { routes: [
    { name: 'orders', from: { topic: 'orders' }, table: 'orders', schema: Order },
    { name: 'clicks', from: { topic: 'clicks' }, table: 'clicks_{attributes.site}' },
    presets.github(),
    { name: 'sales', from: { bucket: 'landing', match: 'sales/*.csv' }, table: 'sales' },
  ] };`;
const order = (id, more = '') =>
  `{"id":${id},"city":"Bergen","total":19.5,"items":[{"sku":"tea","quantity":2}]${more}}`;

const workspace = new Workspace({ GITHUB_SECRET: 'test' });
const troubles = [];
let dev;
let browser;
let page;

const region = (name) => page.getByRole('region', { name, exact: true });
const button = (name) => page.getByRole('button', { name, exact: true });
const open = (view) => page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();
const shows = (locator, text) => expect.poll(() => locator.innerText(), { timeout: 30_000 }).toMatch(text);

async function photograph(name) {
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

beforeAll(async () => {
  mkdirSync(SCREENSHOTS, { recursive: true });
  workspace.write('sluice.config.ts', config());
  dev = await workspace.dev();
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
  page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && troubles.push(message.text()));
  page.on('request', (request) => request.url().startsWith(dev.endpoints.console) || troubles.push(request.url()));
  await page.goto(dev.endpoints.console);
});

afterEach(async () => {
  expect(troubles.splice(0)).toEqual([]);
  expect(await page.locator('main img, main script').count()).toBe(0);
  expect(await page.title()).toContain('Sluice');
});

afterAll(async () => {
  await browser?.close();
  await workspace.close();
});

it('counts each route as rows arrive', async () => {
  await shows(region('Route orders'), /Written\s+0/);
  const lines = [order(1), order('9007199254740993'), order(3, `,"note":${JSON.stringify(HTML)}`), '{"id":'];
  await workspace.run('publish', workspace.write('orders.ndjson', lines.join('\n')), '--topic', 'orders');
  await shows(region('Route orders'), /Written\s+2\s+Rescued\s+0\s+Retrying\s+0\s+Dead\s+2[\s\S]*Peak/);
  await photograph('routes');
});

it('shows a table with its nested schema and exact latest rows', async () => {
  await open('Tables');
  await page.getByRole('link', { name: 'ingest.orders' }).click();
  await shows(region('Latest rows'), '9007199254740993');
  await region('Latest rows').getByText('2 values').first().click();
  await shows(region('Latest rows'), /\[0\]\.sku\s+tea/);
  await shows(region('Schema'), /items\s+ARRAY<RECORD>\s+sku\s+STRING/);
  await photograph('tables');
});

it('groups dead letters, shows HTML as text, and replays after a fix', async () => {
  await open('Dead letters');
  const group = region('unknown-field note');
  await group.getByRole('button', { expanded: false }).click();
  await shows(group.locator('mark'), `note: ${JSON.stringify(HTML)}`);
  expect(await page.locator('main img, main script').count()).toBe(0);
  await shows(region('invalid-json').locator('pre'), '{"id":');
  await photograph('dead-letters');

  workspace.write('sluice.config.ts', config('note: z.string().optional()'));
  await group.getByRole('button', { name: 'Replay' }).click();
  await shows(page.getByRole('status'), 'Replayed 1 dead letter: 1 written');
  await group.waitFor({ state: 'detached' });
  expect(await region('invalid-json').count()).toBe(1);
});

it('runs a query by keyboard alone, and reports a wrong one', async () => {
  await page.goto('about:blank');
  await page.goto(dev.endpoints.console);
  await region('Route orders').waitFor();
  for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByLabel('SQL').waitFor();
  for (const key of ['Tab', 'Tab', 'Tab', 'Tab']) await page.keyboard.press(key);
  await page.keyboard.type('SELECT id, total, SUBSTR(note, 1, 40) AS note FROM orders ORDER BY id');
  await page.keyboard.press('Control+Enter');
  await shows(region('Result'), HTML.slice(0, 40));
  expect(await page.locator('main img').count()).toBe(0);
  await photograph('query');

  await page.getByLabel('SQL').fill('SELECT * FROM nowhere');
  await button('Run').click();
  await shows(page.getByRole('alert'), 'nowhere');
});

it("previews an event's schema change before it is sent", async () => {
  await open('Try it');
  await page.getByLabel('Send to').selectOption('topic clicks');
  await page.getByLabel('Attributes').fill('site=blog');
  await page
    .getByLabel('Event')
    .fill('{\n  "page": "/",\n  "<b>user</b>": { "id": 7 },\n  "at": "2027-01-02T03:04:05Z"\n}');
  await button('Preview').click();
  await shows(region('Preview'), /clicks_blog\s+new table[\s\S]*\.id\s+INT64[\s\S]*at\s+TIMESTAMP/);
  expect((await workspace.run('tables')).stdout).not.toContain('clicks_blog');
  await photograph('try-event');

  await button('Send').click();
  await page.getByText(/^Sent: 1 written/).waitFor();
  await button('Preview').click();
  await shows(region('Preview'), 'no change');
});

it('signs a webhook delivery', async () => {
  await page.getByLabel('Send to').selectOption('webhook github');
  await page.getByLabel('Headers').fill('x-github-event=star');
  await button('Preview').click();
  await shows(region('Preview'), 'github_star');
  await button('Send').click();
  await page.getByText(/^Sent: 1 written/).waitFor();
});

it('takes a dropped file, and lists its load', async () => {
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(['city;total\nKöln;1,5\nOslo;2,25\nRome;1;extra\n'], 'sales.csv'));
    return transfer;
  });
  await page.locator('form').dispatchEvent('drop', { dataTransfer });
  await shows(page.locator('form'), 'sales.csv');
  await button('Preview').click();
  await shows(region('Preview'), /2 rows to local.ingest.sales[\s\S]*Line 4/);
  await photograph('try-file');

  await button('Send').click();
  await page.getByText(/^Sent: 2 written, 0 rescued, 1 dead/).waitFor();
  await open('Loads');
  await shows(region('Loads'), /gs:\/\/landing\/sales\/sales.csv\s+loaded\s+local.ingest.sales\s+2\s+0\s+1/);
  await photograph('loads');
});

it('says when the config is broken, and when sluice dev has stopped', async () => {
  workspace.write('sluice.config.ts', 'export default { rotes: [] }');
  await shows(page.getByRole('alert'), 'Did you mean "routes"?');
  dev.child.kill();
  await shows(page.getByRole('alert').first(), 'no answer from sluice dev');
});
