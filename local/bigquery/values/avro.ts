import avro from 'avsc';

export type AvroSchema =
  | string
  | AvroSchema[]
  | {
      type: AvroSchema;
      name?: string;
      fields?: { name: string; type: AvroSchema; doc?: string }[];
      items?: AvroSchema;
      values?: AvroSchema;
      logicalType?: string;
      sqlType?: string;
      precision?: number;
      scale?: number;
    };

const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (one: bigint, other: bigint) => Number(one - other),
});

/** A type whose longs are bigints, and whose unions are objects with the branch as their one key. */
export function avroType(schema: AvroSchema): avro.Type {
  const typeHook = (node: unknown): avro.Type | undefined =>
    node === 'long' || (node as { type?: unknown }).type === 'long' ? exactLong : undefined;
  return avro.Type.forSchema(schema as avro.Schema, { typeHook, wrapUnions: true });
}
