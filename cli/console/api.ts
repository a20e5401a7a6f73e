import type { Counts } from '../../shared/pipeline/counters.ts';
import type { Instance } from '../../shared/runtime/instance.ts';
import type { Activity } from '../dev/activity.ts';
import type { ConfigWatch } from '../dev/config-watch.ts';
import type { Api } from './server.ts';
export interface ConsoleTarget {
  instance(): Instance;
  local?: { activity: Activity; watch: ConfigWatch; settle(): Promise<void>; counts(): Counts };
}
export function consoleApi(_: ConsoleTarget): Api {
  return {};
}
