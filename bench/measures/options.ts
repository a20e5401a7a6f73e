import { woken } from '../loads.ts';
import type { Measure } from '../measure.ts';
import { baselineFunction, oneRoute, sluiceFunction } from '../processes.ts';
import { jsonLines, nested } from '../shapes.ts';
import { startSink } from '../sink/index.ts';

const ADDRESS =
  'z.object({ street: z.string(), city: z.string(), postcode: z.string(), country: z.string().length(2) })';
const ORDER = `z.object({
  order_id: z.int(), status: z.enum(['paid', 'shipped', 'refunded']), created_at: z.iso.datetime(),
  updated_at: z.iso.datetime(), currency: z.string(), total: z.number(), tags: z.array(z.string()),
  customer: z.object({ id: z.int(), name: z.string(), email: z.string(), address: ${ADDRESS} }),
  shipping: z.object({ method: z.string(), cost: z.number(), address: ${ADDRESS} }), note: z.string().nullable(),
  items: z.array(z.object({ sku: z.string(), title: z.string(), quantity: z.int(), price: z.number(), gift: z.boolean() })),
})`;

const orders = jsonLines(nested);
const everyOther = (spoil: (line: string) => string): string[] => orders.map((line, n) => (n % 2 ? spoil(line) : line));

const SCENARIOS: Record<string, { options?: string; lines?: string[]; bad?: number }> = {
  'table-by-field': { options: "table: 'bench_{body.status}'" },
  transform: { options: 'transform: ({ body }) => ({ ...body, lines: body.items.length })' },
  redact: { options: "redact: ['customer.email']" },
  upsert: { options: "key: ['order_id'], sequence: 'updated_at'" },
  zod: { options: `schema: ${ORDER}` },
  'half-misfits': { options: `schema: ${ORDER}`, lines: everyOther((line) => line.replace('"EUR"', '978')), bad: 0.5 },
  'half-broken': { lines: everyOther((line) => line.slice(0, -9)), bad: 0.5 },
};

/** What the options cost that make Sluice parse each record. The baseline always gets good rows, and checks nothing. */
export const options: Measure = {
  name: 'options',
  against: 'a function that pulls nested rows into JSONWriter, and has no such option',
  shapes: Object.fromEntries(Object.keys(SCENARIOS).map((name) => [name, undefined])),
  turns: 3,
  async open(shape, defer) {
    const { options, lines = orders, bad } = SCENARIOS[shape]!;
    const sink = await startSink(defer);
    const launch = await sluiceFunction('drain', oneRoute({ topic: 'bench', pull: true }, options), sink, defer);
    return {
      ours: woken(await launch(), lines, sink, bad),
      baseline: woken(await baselineFunction('pull', orders, sink, defer)(), orders, sink),
    };
  },
};
