import protobuf from 'protobufjs/minimal.js';

/** The values of one length-delimited field of a message. */
export function fieldsOf(message: Buffer, number: number): Buffer[] {
  const reader = protobuf.Reader.create(message);
  const values: Buffer[] = [];
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag === number * 8 + 2) values.push(reader.bytes() as Buffer);
    else reader.skipType(tag & 7);
  }
  return values;
}

/** One field: a varint for a number, or else the parts end to end. */
export function field(number: number, ...parts: [number] | (Buffer | string)[]): Buffer {
  const writer = protobuf.Writer.create();
  if (typeof parts[0] === 'number') writer.uint32(number * 8).uint32(parts[0]);
  else writer.uint32(number * 8 + 2).bytes(Buffer.concat((parts as string[]).map((part) => Buffer.from(part))));
  return writer.finish() as Buffer;
}
