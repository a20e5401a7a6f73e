import type { RouteOptions } from '../../shared/routing/options.ts';

/** Such as `topic orders` or `bucket landing sales/*.csv`. */
export function describeSource(from: RouteOptions['from']): string {
  const [kind, name] = Object.entries(from)[0]!;
  return [kind, typeof name === 'string' && name, 'match' in from && from.match].filter(Boolean).join(' ');
}
