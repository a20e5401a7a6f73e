import { Counts } from '../../shared/pipeline/counters.ts';

export function countsSince(before: Counts, now: Counts): Counts {
  const added = new Counts();
  for (const name of Object.keys(added) as Exclude<keyof Counts, 'add'>[]) added[name] = now[name] - before[name];
  return added;
}
