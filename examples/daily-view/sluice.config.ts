import { defineConfig } from 'bq-sluice';

export default defineConfig({
  routes: [
    {
      name: 'stock',
      from: { bucket: 'landing', match: 'stock/{day}.csv' },
      table: 'stock_%Y%m%d',
      time: 'attributes.day',
    },
  ],
  jobs: {
    schedules: {
      'latest-stock': {
        schedule: '0 6 * * *',
        timeZone: 'Europe/Oslo',
        request: { operation: 'update', table: 'stock_latest', newest: 'stock_*' },
      },
    },
  },
});
