export default {
  routes: [
    { name: 'swept', from: { topic: 'swept' }, table: 'swept_{body.shard}' },
    { name: 'once', from: { topic: 'once' }, table: 'once', delivery: 'exactly-once' },
    { name: 'pulled', from: { topic: 'pulled', pull: true }, table: 'pulled' },
    {
      name: 'strict',
      from: { topic: 'strict' },
      table: 'strict',
      schema: 'event:STRING,amount:INT64',
      ignoreUnknownValues: true,
    },
    // BigQuery refuses a row that is too old for its partitions, and with it the whole append.
    { name: 'dated', from: { topic: 'dated' }, table: 'dated', timePartitioning: { field: 'at' } },
  ],
};
