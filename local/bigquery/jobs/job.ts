import type { Call } from '../../kernel/calls.ts';
import { ApiError } from '../../kernel/errors.ts';
import type { LoadConfiguration } from '../load/options.ts';
import type { TableReference } from '../names.ts';
import type { Field } from '../schema/fields.ts';
import type { StatementOptions } from '../sql/statement.ts';
import type { Table } from '../store/catalog.ts';
import type { Database, Transaction } from '../store/database.ts';
import type { Destination } from '../store/destination.ts';
import type { CopyConfiguration } from './copy.ts';
import type { ExtractConfiguration } from './extract.ts';

export interface JobReference {
  projectId: string;
  jobId: string;
  location: string;
}

export interface JobError {
  reason: string;
  message: string;
  location?: string;
}

export interface QueryConfiguration
  extends Partial<Destination>,
    Pick<StatementOptions, 'defaultDataset' | 'queryParameters' | 'maximumBytesBilled'> {
  query: string;
  useLegacySql?: boolean;
}

export interface Configuration {
  jobType?: string;
  dryRun?: boolean;
  labels?: Record<string, string>;
  query?: QueryConfiguration;
  load?: LoadConfiguration;
  copy?: CopyConfiguration;
  extract?: ExtractConfiguration;
}

export interface QueryStatistics {
  statementType: string;
  totalBytesProcessed: string;
  totalBytesBilled: string;
  cacheHit: boolean;
  referencedTables: TableReference[];
  schema?: { fields: Field[] };
  numDmlAffectedRows?: string;
  dmlStats?: object;
}

/** A job, as the REST API describes it. */
export interface Job {
  jobReference: JobReference;
  configuration: Configuration;
  status: { state: 'RUNNING' | 'DONE'; errorResult?: JobError; errors?: JobError[] };
  statistics: {
    creationTime: string;
    startTime: string;
    endTime?: string;
    totalBytesProcessed?: string;
    query?: QueryStatistics;
  };
  /** A job of jobs.query, which a restart forgets. */
  temporary?: boolean;
  /** The id of the file that came with a load job. */
  upload?: string;
}

/** What a job adds to its record when it succeeds. */
export interface Outcome {
  statistics: object;
  configuration?: Configuration;
  errors?: JobError[];
}

export interface JobRun extends Call {
  db: Database;
  job: Job;
  /** Aborts when the job is cancelled. */
  stopped: AbortSignal;
  /** Makes a table that is dropped when the job ends. */
  temporaryTable(tx: Transaction, fields: Field[]): Promise<Table>;
  /** The job's last transaction, in which it is also marked as done. So it takes effect once, even across a restart. */
  finish(work: (tx: Transaction) => Promise<Outcome>): Promise<void>;
}

/** A failure that comes with the errors of single records. */
export class JobFailure extends ApiError {
  readonly errors: JobError[];

  constructor(message: string, errors: JobError[]) {
    super('INVALID_ARGUMENT', message);
    this.errors = errors;
  }
}

export const jobKey = ({ projectId, location, jobId }: JobReference): string => `job ${projectId} ${location} ${jobId}`;
export const jobLabel = ({ projectId, location, jobId }: JobReference): string => `${projectId}:${location}.${jobId}`;
