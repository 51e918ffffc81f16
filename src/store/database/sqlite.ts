import { existsSync } from 'node:fs';
import { extname, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { EMPTY_JOURNAL, stillRead } from '../../data-folder/database.ts';
import { errorFrom } from '../../model/error-report.ts';
import { retry } from '../../net/retry.ts';
import {
  faultOf,
  LOCK_WAIT_MS,
  migrationFor,
  Queries,
  type Database,
  type Driver,
  type Schema,
  type TransactionOptions,
} from './database.ts';
import { raw, type Compiled, type Sql } from './sql.ts';
import { SqliteFiles, type Reply, type Request } from './sqlite-files.ts';

const LONGEST_POLL_MS = 100;

interface Files {
  answer(request: Request): Reply | Promise<Reply>;
  close(): void | Promise<void>;
}

function filesInThread(): Files {
  const worker = new Worker(new URL(`./sqlite-worker${extname(import.meta.url)}`, import.meta.url), {
    // What it allocates dies within one call, so a larger nursery would only take memory.
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  const remote = createBirpc<Files>(
    {},
    { post: (data) => worker.postMessage(data), on: (listener) => worker.on('message', listener), timeout: -1 },
  );
  return {
    answer: (request) => remote.answer(request),
    async close() {
      await remote.close();
      remote.$close();
      await worker.terminate();
    },
  };
}

/** One connection to a file, opened at its first use. An opening that fails is tried again at the next. */
function connection(files: Files, file: string, schema: Schema, isTransaction: boolean): Send {
  let opened: Promise<unknown> | undefined;
  const send: Send = async (request) => {
    const reply = await files.answer({ file, isTransaction, ...request });
    if ('value' in reply) return reply.value as never;
    throw reply.error.code === 'internal' ? new Error(reply.error.message) : errorFrom(reply.error);
  };
  return async (request) => {
    opened ??= send({ migrations: schema.migrations.map((migration) => migrationFor('sqlite', migration)) });
    await opened.catch((error) => {
      opened = undefined;
      throw error;
    });
    return send(request);
  };
}

type Send = <Value>(
  request: { statements: Compiled[] } | { spareBytes: number } | { migrations: string[] },
) => Promise<Value>;

/** Repeats `attempt` while another program holds the lock. The wait blocks no thread. */
function untilFree<Value>(attempt: (tries: number) => Promise<Value>): Promise<Value> {
  const deadline = performance.now() + LOCK_WAIT_MS;
  const isRetryable = (error: unknown): boolean => faultOf(error) === 'busy' && performance.now() <= deadline;
  return retry(attempt, { firstMs: 1, longestMs: LONGEST_POLL_MS, isRetryable });
}

class SqliteDatabase extends Queries implements Database {
  readonly #file: string;
  readonly #send: Send;
  readonly #tx: Queries;
  /** Settles when the transactions that were asked for so far have ended. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(files: Files, file: string, schema: Schema) {
    const sendAlone = connection(files, file, schema, false);
    // The lock may be held by this process's own transaction, so a blocked write joins the queue of transactions.
    super('sqlite', (statements) =>
      untilFree((tries) => (tries === 0 ? sendAlone({ statements }) : this.#inTurn(() => sendAlone({ statements })))),
    );
    this.#file = file;
    this.#send = connection(files, file, schema, true);
    this.#tx = new Queries('sqlite', (statements) => this.#send({ statements }));
  }

  transaction<Value>(work: (tx: Queries) => Promise<Value>, options: TransactionOptions = {}): Promise<Value> {
    return this.#transaction(work, options.isUnsynced ? ['synchronous', 'NORMAL', 'FULL'] : undefined);
  }

  async erase<Value>(work: (tx: Queries) => Promise<Value>): Promise<Value> {
    const value = await this.#transaction(work, ['secure_delete', 'ON', 'FAST']);
    // Pages that retention freed earlier may hold older copies.
    while (await this.releaseSpace(0));
    await untilFree(async () => {
      if ((await this.#inTurn(() => this.#tx.get<{ busy: number }>(raw(EMPTY_JOURNAL))))!.busy)
        throw stillRead(this.#file);
    });
    return value;
  }

  releaseSpace(spareBytes: number): Promise<boolean> {
    return untilFree(() => this.#inTurn(() => this.#send({ spareBytes })));
  }

  #inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  /** `setting` is a pragma with its value during the transaction and after it. */
  async #transaction<Value>(work: (tx: Queries) => Promise<Value>, setting?: [string, string, string]): Promise<Value> {
    const tx = this.#tx;
    const pragma = (at: 1 | 2): Sql[] => (setting ? [raw(`PRAGMA ${setting[0]} = ${setting[at]}`)] : []);
    const undo = async (): Promise<void> => {
      // This fails if the transaction never began, or a full disk has already rolled it back.
      await tx.run(raw('ROLLBACK')).catch(() => {});
      if (setting) await tx.batch(pragma(2));
    };
    const attempt = async (): Promise<() => Value> => {
      let hasBegun = false;
      try {
        await tx.batch([...pragma(1), raw('BEGIN IMMEDIATE')]);
        hasBegun = true;
        const value = await work(tx);
        await tx.batch([raw('COMMIT'), ...pragma(2)]);
        return () => value;
      } catch (error) {
        await undo();
        if (!hasBegun) throw error;
        // Throw outside the retry loop, so that `work` never runs twice.
        return () => {
          throw error;
        };
      }
    };
    return (await untilFree(() => this.#inTurn(attempt)))();
  }
}

/** With `hasOwnThread`, statements run off the calling thread. */
export function sqliteDriver(dataDir: string, hasOwnThread: boolean): Driver {
  const files: Files = hasOwnThread ? filesInThread() : new SqliteFiles();
  const fileOf = ({ name }: Schema): string => join(dataDir, `${name}.db`);
  return {
    engine: 'sqlite',
    has: (schema) => existsSync(fileOf(schema)),
    open: (schema) => new SqliteDatabase(files, fileOf(schema), schema),
    close: async () => files.close(),
  };
}
