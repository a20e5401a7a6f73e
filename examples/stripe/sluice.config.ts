import { defineConfig, presets } from 'bq-sluice';

export default defineConfig({
  routes: [
    // A row for each event, in a table for its object: stripe_payment_intent, stripe_invoice and so on.
    presets.stripe(),
    // Each object as it is now, in stripe_latest_payment_intent and so on.
    presets.stripeLatest(),
  ],
});
