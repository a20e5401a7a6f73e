import type { Rest } from '../google/bigquery.ts';
import { ignore } from '../google/failures.ts';
import { insist } from '../google/insist.ts';
import type { Instance } from '../runtime/instance.ts';
import { type Job, type JobRef, locate } from './job.ts';

export interface JobRequest extends JobRef {
  configuration: Rest.IJobConfiguration;
}

const pathOf = ({ project, id }: Required<JobRef>): string => `projects/${project}/jobs/${encodeURIComponent(id)}`;

/** Starts a job, unless its id has been used: then it gives the job that has the id, even one that failed. */
export async function startJob(instance: Instance, request: JobRequest): Promise<Job> {
  const ref = locate(instance, request);
  const body: Job = {
    jobReference: { projectId: ref.project, location: ref.location, jobId: ref.id },
    configuration: request.configuration,
  };
  const insert = (): Promise<Job> => instance.bigquery.call('POST', `projects/${ref.project}/jobs`, { body });
  return (await insist(insert).catch(ignore('already-exists'))) ?? getJob(instance, ref);
}

/** Throws a `not-found` failure if there is no such job in the location. */
export function getJob(instance: Instance, job: JobRef): Promise<Job> {
  const ref = locate(instance, job);
  return instance.bigquery.get(pathOf(ref), { query: { location: ref.location } });
}

/** Asks for a job to be cancelled. It may still finish first, so wait for it to learn how it ended. */
export async function cancelJob(instance: Instance, job: JobRef): Promise<Job> {
  const ref = locate(instance, job);
  const cancel = (): Promise<Rest.IJobCancelResponse> =>
    instance.bigquery.call('POST', `${pathOf(ref)}/cancel`, { query: { location: ref.location } });
  return (await insist(cancel)).job!;
}
