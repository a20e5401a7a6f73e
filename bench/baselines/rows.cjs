const { adapt } = require('@google-cloud/bigquery-storage');

exports.descriptorOf = (fields) =>
  adapt.convertStorageSchemaToProto2Descriptor(adapt.convertBigQuerySchemaToStorageTableSchema({ fields }), 'root');

/** JSONWriter throws on a timestamp as text and on JSON as an object. This visits only the columns that need help. */
exports.preparerOf = function preparerOf(fields) {
  const steps = fields.flatMap(({ name, type, mode, fields: inner }) => {
    const convert = { TIMESTAMP: (text) => new Date(text), JSON: JSON.stringify }[type] ?? (inner && preparerOf(inner));
    if (!convert) return [];
    return [{ name, convert: mode === 'REPEATED' ? (values) => values.map((value) => convert(value)) : convert }];
  });
  if (steps.length === 0) return undefined;
  return (row) => {
    for (const { name, convert } of steps) if (row[name]) row[name] = convert(row[name]);
    return row;
  };
};
