import { text } from 'node:stream/consumers';
import type { Counts } from '../../shared/pipeline/counters.ts';
import type { Instance } from '../../shared/runtime/instance.ts';
import { webhookSources } from '../../shared/webhooks/sources.ts';
import type { Activity } from '../dev/activity.ts';
import type { ConfigWatch } from '../dev/config-watch.ts';
import { topicsOf } from '../messages.ts';
import { deadLettersApi } from './dead-letters.ts';
import { queryGrid } from './grid.ts';
import type { Overview, RouteView } from './protocol.ts';
import type { Api } from './server.ts';
import { describeSource } from './sources.ts';
import { tablesApi } from './tables.ts';
import { tryApi } from './try.ts';

/** What the console shows: a pipeline that runs in this process, or a deployment. */
export interface ConsoleTarget {
  /** A reload replaces it. */
  instance(): Instance;
  local?: { activity: Activity; watch: ConfigWatch; settle(): Promise<void>; counts(): Counts };
}

export function consoleApi(target: ConsoleTarget): Api {
  return {
    'GET /api/overview': async () => overviewOf(target),
    'POST /api/query': async ({ body }) => queryGrid(target.instance(), { query: await text(body) }),
    ...tablesApi(target),
    ...deadLettersApi(target),
    ...tryApi(target),
  };
}

function overviewOf({ instance, local }: ConsoleTarget): Overview {
  const { config, deployment } = instance();
  const routes: RouteView[] = config.routes.map(({ name, from, table }) => ({
    name,
    source: describeSource(from),
    table: typeof table === 'string' ? table : 'chosen by a function',
    activity: local?.activity.of(name),
  }));
  const unrouted = local?.activity.of('');
  if (unrouted?.counts.dead) routes.push({ name: '', source: 'any source', table: 'no table', activity: unrouted });
  return {
    project: deployment.project,
    isLocal: local !== undefined,
    configProblem: local?.watch.problem,
    topics: topicsOf(config),
    webhooks: [...webhookSources(config).keys()],
    buckets: [...new Set(config.routes.flatMap(({ from }) => ('bucket' in from ? [from.bucket as string] : [])))],
    routes,
  };
}
