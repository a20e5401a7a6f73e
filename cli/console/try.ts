import { buffer } from 'node:stream/consumers';
import { SluiceError } from '../../shared/errors.ts';
import { publish } from '../../shared/google/pubsub.ts';
import { HttpError } from '../../shared/http/reply.ts';
import { sendDelivery } from '../../shared/webhooks/send.ts';
import { explainMessages } from '../explain-input.ts';
import { countsSince } from '../session/counts.ts';
import type { ConsoleTarget } from './api.ts';
import type { Preview, Tally } from './protocol.ts';
import type { Api, ApiCall } from './server.ts';

/** The query names a `topic` or a `webhook`, and gives attributes as a query string of their own. */
function attributesIn({ query }: ApiCall): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(query.attributes));
}

/** Shows what would become of an event or a file, and sends it. */
export function tryApi({ instance, local }: ConsoleTarget): Api {
  const sending =
    (send: (call: ApiCall) => Promise<unknown>) =>
    async (call: ApiCall): Promise<Tally> => {
      if (!local)
        throw new HttpError(403, 'The console sends nothing to a deployment. Use `sluice publish` or `drop`.');
      const before = local.counts();
      await send(call);
      await local.settle();
      return countsSince(before, local.counts());
    };

  return {
    async 'POST /api/event/preview'(call): Promise<Preview[]> {
      const { topic, webhook } = call.query;
      const messages = [{ line: 1, bytes: await buffer(call.body) }];
      const attribute = attributesIn(call);
      if (webhook === undefined) return explainMessages(instance(), messages, { topic, attribute });
      const routes = instance().config.routes.filter(({ from }) => 'webhook' in from && from.webhook === webhook);
      const explaining = routes.map(({ name }) => explainMessages(instance(), messages, { route: name, attribute }));
      return (await Promise.all(explaining)).flat();
    },
    'POST /api/event/send': sending(async (call) => {
      const { topic = '', webhook } = call.query;
      const data = await buffer(call.body);
      if (webhook === undefined) return publish(instance(), topic, [{ data, attributes: attributesIn(call) }]);
      const { body } = await sendDelivery(instance(), webhook, data, { headers: attributesIn(call) });
      if (body.error) throw new SluiceError(body.error);
    }),
  };
}
