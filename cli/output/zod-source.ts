import { sourceKey } from '../../shared/schema/column-names.ts';
import { type Field, type FieldType, isSluiceColumn } from '../../shared/schema/fields.ts';

/** The types that a zod schema implies by itself. The rest are named with `.meta`. */
const IMPLIED: Partial<Record<FieldType, string>> = {
  STRING: 'z.string()',
  BYTES: 'z.base64()',
  INT64: 'z.bigint()',
  FLOAT64: 'z.number()',
  BOOL: 'z.boolean()',
  TIMESTAMP: 'z.iso.datetime({ offset: true })',
  DATE: 'z.iso.date()',
  TIME: 'z.iso.time()',
  DATETIME: 'z.iso.datetime({ local: true })',
};

/** A module that declares a table's columns in zod, by the keys that fill them. */
export function zodSource(table: string, fields: readonly Field[]): string {
  const words = table.match(/[A-Za-z0-9]+/g) ?? [];
  const name = `${words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join('')}Row`.replace(/^\d/, '_$&');
  const declared = fields.filter((field) => !isSluiceColumn(field.name));
  return `import * as z from 'zod';\n\nexport const ${name} = ${objectSource(declared, '')};`;
}

function objectSource(fields: readonly Field[], indent: string): string {
  const inner = `${indent}  `;
  const lines = fields.map((field) => {
    const optional = field.mode === 'REQUIRED' ? '' : '.nullish()';
    return `${inner}${keySource(sourceKey(field))}: ${valueSource(field, inner)}${optional},\n`;
  });
  return `z.object({\n${lines.join('')}${indent}})`;
}

function keySource(key: string): string {
  if (key === '__proto__') return "['__proto__']";
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
}

function valueSource(field: Field, indent: string): string {
  const { type, mode, fields, maxLength, precision, scale = 0, rangeElementType } = field;
  const many = (source: string): string => (mode === 'REPEATED' ? `z.array(${source})` : source);
  if (fields) return many(objectSource(fields, indent));
  const size = precision ? `(${precision},${scale})` : maxLength ? `(${maxLength})` : '';
  if (IMPLIED[type] && !size) return many(IMPLIED[type]);
  const spec = `${type}${size}${rangeElementType ? `<${rangeElementType.type}>` : ''}`;
  const source = IMPLIED[type] ?? (type.endsWith('NUMERIC') ? 'z.number()' : 'z.unknown()');
  return `${many(source)}.meta({ bigquery: '${mode === 'REPEATED' ? `ARRAY<${spec}>` : spec}' })`;
}
