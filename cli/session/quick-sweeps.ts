import type { Config } from '../../shared/config/config.ts';

/**
 * Settling moves the local clock on to the next sweep. With hourly sweeps, which save money only on Google Cloud,
 * a few commands would take rows into tomorrow's tables.
 */
export function withQuickSweeps(config: Config): Config {
  return { ...config, sweep: { ...config.sweep, everyMinutes: 1 } };
}
