import { defineConfig } from 'bq-sluice';

export default defineConfig({
  lookups: {
    countries: { table: 'countries', key: ['code'], refreshSeconds: 3600 },
  },
  routes: [
    {
      name: 'visits',
      from: { topic: 'visits' },
      table: 'visits',
      lookups: ['countries'],
      transform: ({ body, lookups }) => ({ ...body, country: lookups.countries!.get(body.code)?.name ?? 'Unknown' }),
    },
  ],
});
