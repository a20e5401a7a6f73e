import { datasetPath, type Rest, tablePath } from '../google/bigquery.ts';
import { ignore } from '../google/failures.ts';
import { insist } from '../google/insist.ts';
import { digest } from '../runtime/digest.ts';
import { DAY } from '../runtime/durations.ts';
import type { Instance } from '../runtime/instance.ts';
import { OWN_TABLE_PREFIX, type TableRef, tableReference } from '../tables/table-ref.ts';
import { JobTimeoutError } from './job.ts';

/**
 * Lends `use` an empty table, and an id for the job that fills it. The table is deleted afterwards, unless a job is
 * still at work on it: a repeat under the same `id` then carries on. It expires in a day whatever happens.
 */
export async function withTemporaryTable<T>(
  instance: Instance,
  id: string,
  use: (table: TableRef, fillingId: string) => Promise<T>,
): Promise<T> {
  const { bigquery, deployment, clock } = instance;
  const table = deployment.table(`${OWN_TABLE_PREFIX}tmp_${digest(id)}`);
  const body = { tableReference: tableReference(table), expirationTime: `${Math.round(clock.now() + DAY)}` };
  const create = (): Promise<Rest.ITable> => bigquery.call('POST', `${datasetPath(table)}/tables`, { body });
  const { creationTime } =
    (await insist(create).catch(ignore('already-exists'))) ?? (await bigquery.get<Rest.ITable>(tablePath(table)));
  let isInUse = false;
  try {
    // A table that is made again is empty again, and must not count as filled by the job of the one before.
    return await use(table, `${id}_${creationTime}`);
  } catch (error) {
    isInUse = error instanceof JobTimeoutError;
    throw error;
  } finally {
    if (!isInUse) await insist(() => bigquery.call('DELETE', tablePath(table))).catch(() => {});
  }
}
