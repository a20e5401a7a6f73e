import type { Config } from '../config/config.ts';
import type { WebhookSource } from './options.ts';

/** A config's webhooks, by name. Routes that share one agree on its options. */
export function webhookSources({ routes }: Config): Map<string, WebhookSource> {
  return new Map(routes.flatMap(({ from }) => ('webhook' in from ? [[from.webhook, from]] : [])));
}
