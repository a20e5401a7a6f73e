export { type ConfigInput as Config, defineConfig, type RouteInput as Route } from './config/config.ts';
export type { DeadLetter } from './dead-letters/table.ts';
export { ConfigError, SluiceError } from './errors.ts';
export { ExactNumber } from './json/exact-number.ts';
export type { DeadReason } from './pipeline/outcome.ts';
export { RetryLater, type SluiceEvent, type Transform } from './routing/event.ts';
export type { SchemaSpec } from './schema/declared.ts';
export type { Field } from './schema/fields.ts';
export type { TableRef } from './tables/table-ref.ts';
