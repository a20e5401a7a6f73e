export type { SluiceClient } from './client/client.ts';
export { connect } from './client/connect.ts';
export type { ConnectOptions } from './client/options.ts';
export { type ConfigInput as Config, defineConfig, type RouteInput as Route } from './config/config.ts';
export type { DeadLetterFilter, ListedDeadLetter } from './dead-letters/list.ts';
export type { ReplayOptions, ReplayReport } from './dead-letters/replay.ts';
export type { DeadLetter } from './dead-letters/table.ts';
export { ConfigError, SluiceError } from './errors.ts';
export type { ExportReport } from './exports/export.ts';
export type { ExportOptions } from './exports/options.ts';
export { JobError, JobTimeoutError, UnfinishedError } from './jobs/job.ts';
export type { CopyJobOptions, ExtractJobOptions, LoadJobOptions, QueryJobOptions } from './jobs/kinds.ts';
export type { JobReport } from './jobs/report.ts';
export { ExactNumber } from './json/exact-number.ts';
export type { Lookup } from './lookups/lookup.ts';
export type { Operation } from './operations/options.ts';
export type { DeadReason } from './pipeline/outcome.ts';
export type { Estimate } from './queries/estimate.ts';
export type { Parameter } from './queries/parameters.ts';
export type { ResultPage } from './queries/results.ts';
export type { ReadOptions } from './reads/options.ts';
export type { ReadRows } from './reads/row-set.ts';
export { RetryLater, type SluiceEvent, type Transform } from './routing/event.ts';
export type { SchemaSpec } from './schema/declared.ts';
export type { Field } from './schema/fields.ts';
export type { RunOptions } from './sources/options.ts';
export type { RunReport } from './sources/run.ts';
export type { TableRef } from './tables/table-ref.ts';
export type { UpdateOptions } from './updates/options.ts';
export type { UpdateReport } from './updates/update.ts';
export { type PresetOptions, presets } from './webhooks/presets.ts';
export type { WebhookAnswer } from './webhooks/replies.ts';
export type { BatchResult } from './writers/atomic-batch.ts';
export type { Checkpoint, CommittedStream } from './writers/committed-stream.ts';
export type {
  BatchOptions,
  CommittedStreamOptions,
  CreateOptions,
  GetOrCreateOptions,
  InserterOptions,
  TableName,
  WriterOptions,
} from './writers/options.ts';
export { type FailedRow, WriteError, type WriteResult } from './writers/result.ts';
export type { Writer } from './writers/writer.ts';
