import { parseOptions } from '../config/parse-options.ts';
import type { Instance } from '../runtime/instance.ts';
import { atLeastOnce } from '../writers/at-least-once.ts';
import { type BatchResult, writeBatch } from '../writers/atomic-batch.ts';
import type { Rows } from '../writers/batches.ts';
import { CommittedStream } from '../writers/committed-stream.ts';
import { Destination, libraryRules } from '../writers/destination.ts';
import { Dispatcher } from '../writers/dispatcher.ts';
import { ExactlyOnce } from '../writers/exactly-once.ts';
import { InsertAll } from '../writers/insert-all.ts';
import {
  type BatchOptions,
  batchOptions,
  type CommittedStreamOptions,
  committedStreamOptions,
  type InserterOptions,
  inserterOptions,
  type TableName,
  type WriterOptions,
  writerOptions,
} from '../writers/options.ts';
import { unflushedWriters, Writer } from '../writers/writer.ts';
import { DeadLetters } from './dead-letters.ts';
import { Tables } from './tables.ts';

/** The typed API, which `connect` gives. A table is named as in a route: `table`, `dataset.table` and so on. */
export class SluiceClient {
  readonly tables: Tables;
  readonly deadLetters: DeadLetters;

  /** @internal */
  constructor(private readonly instance: Instance) {
    this.tables = new Tables(instance);
    this.deadLetters = new DeadLetters(instance);
  }

  /**
   * A writer on the Storage Write API, to one table or to a table for each row. Make it once and share it.
   *
   * @example
   * const orders = sluice.writer('orders', { schema: Order });
   * await orders.write([{ id: 1, total: 9.5 }]);
   */
  writer<Row = object>(table: TableName | ((row: Row) => TableName), options: WriterOptions<Row> = {}): Writer<Row> {
    const settings = parseOptions(writerOptions, options, 'The writer');
    const streams = settings.streams === 'auto' ? undefined : settings.streams;
    const dispatcher = new Dispatcher(this.instance, table, settings, (destination) =>
      settings.delivery === 'exactly-once' ? new ExactlyOnce(destination, streams) : atLeastOnce(destination, streams),
    );
    return new Writer(this.instance, dispatcher, settings);
  }

  /**
   * A writer that uses `tabledata.insertAll`, the older streaming API.
   *
   * @example await sluice.inserter('events', { templateSuffix: '_eu', skipInvalidRows: true }).write(rows);
   */
  inserter<Row = object>(
    table: TableName | ((row: Row) => TableName),
    options: InserterOptions<Row> = {},
  ): Writer<Row> {
    const settings = parseOptions(inserterOptions, options, 'The inserter');
    const dispatcher = new Dispatcher(
      this.instance,
      table,
      settings,
      (destination) => new InsertAll(destination, settings),
    );
    return new Writer(this.instance, dispatcher, settings);
  }

  /**
   * Opens or resumes a stream in which every row has an offset, for copying a source that can be read again from a position.
   *
   * @example
   * const stream = await sluice.committedStream('ledger', { resume: saved });
   * await stream.append(source.slice(stream.checkpoint.offset));
   */
  async committedStream<Row = object>(
    table: TableName,
    options: CommittedStreamOptions<Row> = {},
  ): Promise<CommittedStream<Row>> {
    const settings = parseOptions(committedStreamOptions, options, 'The committed stream');
    return CommittedStream.open(new Destination(this.instance, table, libraryRules(settings)), settings);
  }

  /**
   * Writes all the rows or none, and once for each `key`, however often it is called and wherever a call dies.
   *
   * @example await sluice.writeBatch('invoices', rows, { key: 'run-2026-01' });
   */
  async writeBatch<Row = object>(
    table: TableName,
    rows: Rows<Row>,
    options: BatchOptions<Row>,
  ): Promise<BatchResult<Row>> {
    const settings = parseOptions(batchOptions, options, 'The batch');
    return writeBatch(new Destination(this.instance, table, libraryRules(settings)), rows, settings);
  }

  /** Flushes the writers and ends the connections, so that the process can exit. Throws as their own `close` would. */
  async close(): Promise<void> {
    const flushes = await Promise.allSettled(
      Array.from(this.instance.once(unflushedWriters), (writer) => writer.close()),
    );
    await this.instance.close();
    for (const flush of flushes) if (flush.status === 'rejected') throw flush.reason;
  }
}
