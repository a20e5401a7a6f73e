import { defineConfig } from 'bq-sluice';

export default defineConfig({
  routes: [
    { name: 'observations', from: { bucket: 'landing', match: 'observations/*.csv' }, table: 'observations' },
    {
      name: 'storm-days',
      from: {
        query: `SELECT FORMAT_DATE('%Y-%m', day) AS month, COUNTIF(thunder) AS storm_days, COUNT(*) AS days
                FROM observations GROUP BY month`,
        schedule: '30 4 * * *',
      },
      table: 'storm_days',
      // Each run replaces a month's row instead of adding another.
      key: ['month'],
    },
  ],
});
