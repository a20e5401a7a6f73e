import { parseArgs } from 'node:util';
import { runChaos } from './chaos.ts';

const { values } = parseArgs({
  options: {
    events: { type: 'string', default: '200000' },
    seed: { type: 'string', default: '1' },
    faults: { type: 'string', default: '0.05' },
    'ack-early': { type: 'boolean', default: false },
  },
});
const events = Number(values.events);
const waves = Math.max(4, Math.ceil(events / 4_000));
const result = await runChaos({
  events,
  waves,
  seed: Number(values.seed),
  faultRate: Number(values.faults),
  ackEarly: values['ack-early'],
  onWave: (wave) => console.error(`Wave ${wave + 1} of ${waves}`),
});
console.log(JSON.stringify(result, null, 2));
process.exitCode = Object.values(result.faults).some((count) => count > 0) ? 1 : 0;
