import type { Field, FieldType } from '../schema/fields.ts';

const NAMES: Partial<Record<FieldType, string>> = {
  INTEGER: 'INT64',
  FLOAT: 'DOUBLE',
  BOOLEAN: 'BOOL',
  RECORD: 'STRUCT',
};

/** A schema as the Storage API spells it. */
export function tableSchema(fields: Field[]): { fields: object[] } {
  return {
    fields: fields.map((field) => ({
      ...field,
      type: NAMES[field.type] ?? field.type,
      mode: field.mode ?? 'NULLABLE',
      ...tableSchema(field.fields ?? []),
    })),
  };
}
