import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { messagesOf } from '../../cli/messages.ts';

const messagesIn = (name, text) =>
  Readable.from(messagesOf(name, Readable.from([Buffer.from(text)])))
    .map(({ bytes }) => `${bytes}`)
    .toArray();

it.each(['-', 'a.ndjson', 'a.json'])(
  'reads one value that is spread over lines as one message from %s',
  async (name) => {
    for (const text of [
      '[\n  {"n": 1},\n  {"n": 2}\n]',
      '{\n  "n": 1\n}',
      '{\n  "n": [\n    {}\n  ],\n}',
      '[{"n": 1},\n{"n": 2}]',
    ])
      expect(await messagesIn(name, text)).toEqual([text]);
    expect(await messagesIn(name, '{\n{"n":1}\n{"n":2}')).toEqual(['{', '{"n":1}', '{"n":2}']);
  },
);
