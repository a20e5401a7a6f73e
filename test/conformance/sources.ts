import { gzipSync } from 'node:zlib';

export const ENV = { SECRET: 'conformance' };

const ndjson = (lines) => `${lines.join('\n')}\n`;
const publish = (pipeline, name, lines) => pipeline.publish(name, [ndjson(lines)], { settle: false });
const signed = (webhook) => ({ webhook, verify: 'github', secret: 'SECRET' });

/**
 * Every way in. `from` gives a route's source, and `send` hands it lines of JSON without waiting for them to settle.
 * The first is the one that the others are compared with.
 */
export const SOURCES = {
  push: {
    from: (topic) => ({ topic }),
    send: publish,
  },
  pull: {
    from: (topic) => ({ topic, pull: true }),
    send: publish,
  },
  webhook: {
    from: signed,
    send: (pipeline, name, lines) => pipeline.post(name, ndjson(lines), { settle: false }),
  },
  gzipped_webhook: {
    from: signed,
    send: (pipeline, name, lines) => pipeline.post(name, gzipSync(ndjson(lines)), { settle: false }),
  },
  file: {
    from: (name) => ({ bucket: 'landing', match: `${name}/**` }),
    send: (pipeline, name, lines, batch) =>
      pipeline.drop('landing', `${name}/${batch}.ndjson`, ndjson(lines), { settle: false }),
  },
};
