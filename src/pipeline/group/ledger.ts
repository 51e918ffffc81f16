import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ResultsConfig } from '../../config/sections/results.ts';
import { encodeResults } from '../../export/results.ts';
import type { Result } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { ignoreAbort } from '../../log/kafka/client.ts';
import { Journal, type JournalPlace } from '../../log/kafka/journal.ts';
import { logger } from '../../telemetry/logger.ts';
import { counter } from '../../telemetry/metrics.ts';
import { Memory, type Finished, type Note } from './memory.ts';

const GATHER_MS = 20;
const ITEMS_PER_WRITE = 150;
const BEHIND_AT_ITEMS = 600;
const LAST_WRITE_MS = 1500;
/** How long a finished turn is remembered beyond the replay point: the Collector's five minutes of retries, and skew. */
const REMEMBER_MS = 6 * 60_000;

const repeats = counter('kafka_repeated_results', 'Results that were dropped because their id already had one.');

export interface Outcomes {
  turn: Turn;
  results: Result[];
  /** Without them the results are noted and not exported. */
  settings: ResultsConfig | undefined;
  /** Given those that were the first for their id, once they are in Kafka. */
  onWritten(results: Result[]): void;
}

type Item = Outcomes | Finished;

function halves<Value>(values: Value[]): Value[][] {
  return [values.slice(0, values.length >> 1), values.slice(values.length >> 1)];
}

/** The same items in smaller writes. */
function divide(items: Item[]): Item[][] {
  if (items.length > 1) return halves(items);
  const item = items[0]!;
  if ('key' in item) return halves(item.spanIds).map((spanIds) => [{ ...item, spanIds }]);
  if (item.results.length > 1) return halves(item.results).map((results) => [{ ...item, results }]);
  logger.error({ traceId: item.turn.traceId }, 'A result is larger than kafka.max_record_size, and is not exported');
  return [[{ ...item, settings: undefined }]];
}

/**
 * One partition's record of what has been scored, which its next owner reads. The first result for an id is the only
 * one that is ever written, and so the only one that exporters see.
 */
export class Ledger<State = undefined> implements AsyncDisposable {
  /** How far the work has read, as a time of the log. */
  clock: () => number = Date.now;
  /** Goes with every note, so that the last one always has it. */
  state: () => State | undefined = () => undefined;
  readonly memory: Pick<Memory, 'finishedSpans' | 'finishedTurns'>;
  readonly #memory = new Memory();
  readonly #journal: Journal<Note<State>>;
  /** Outlives the claim a little, so that verdicts in hand are not paid for twice. */
  readonly #closing = new AbortController();
  #gathering: Item[] | undefined;
  #lastWrite: Promise<boolean> = Promise.resolve(true);

  constructor(place: JournalPlace, claim: AbortSignal) {
    this.memory = this.#memory;
    setMaxListeners(0, this.#closing.signal);
    this.#journal = new Journal(place, this.#closing.signal, (note) => this.#memory.learn(note));
    const close = (): void => void setTimeout(() => this.#closing.abort(), LAST_WRITE_MS).unref();
    if (claim.aborted) close();
    else claim.addEventListener('abort', close);
  }

  get isBehind(): boolean {
    return (this.#gathering?.length ?? 0) > BEHIND_AT_ITEMS;
  }

  async savedState(): Promise<State | undefined> {
    return (await this.#journal.last())?.state;
  }

  /** Learns what earlier owners did with anything received from `time` on. */
  recall(time: number): Promise<void> {
    this.forgetBefore(time);
    return this.#journal.recall(time - REMEMBER_MS);
  }

  /** Nothing received before `time` will be read again. */
  forgetBefore(time: number): void {
    this.#memory.forgetBefore(time - REMEMBER_MS);
  }

  add(outcomes: Outcomes): void {
    this.#open().push(outcomes);
  }

  /** Call after the last result of these spans' turn was added. */
  finish(finished: Finished): void {
    this.#open().push(finished);
  }

  saveState(): void {
    this.#open();
  }

  /** Says whether all that was added so far is in Kafka. It is not only where the partition was lost. */
  settled(): Promise<boolean> {
    return this.#lastWrite;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#lastWrite;
    this.#closing.abort();
  }

  #open(): Item[] {
    if (this.#gathering) return this.#gathering;
    const items: Item[] = (this.#gathering = []);
    const writeAll = async (): Promise<boolean> => {
      this.#gathering = undefined;
      do await this.#write(items.splice(0, ITEMS_PER_WRITE));
      while (items.length > 0);
      return true;
    };
    this.#lastWrite = Promise.all([this.#lastWrite, sleep(GATHER_MS)])
      .then(writeAll)
      .catch((error) => ignoreAbort(this.#closing.signal)(error) ?? false);
    return items;
  }

  async #write(items: Item[]): Promise<void> {
    const fresh = this.#withoutRepeats(items);
    const outcomes = fresh.filter((item) => 'turn' in item);
    const note: Note<State> = {
      at: this.clock(),
      results: outcomes.flatMap(({ turn, results }) => results.map(({ id }): [string, string] => [turn.traceId, id])),
      finished: fresh.filter((item) => 'key' in item),
      state: this.state(),
    };
    const exported = outcomes.flatMap(({ turn, results, settings }) => (settings ? [{ turn, results, settings }] : []));
    const fate = await this.#journal.append(note, encodeResults(exported));
    if (fate === 'written') for (const each of outcomes) each.onWritten(each.results);
    else for (const again of fate === 'overtaken' ? [fresh] : divide(fresh)) await this.#write(again);
  }

  #withoutRepeats(items: Item[]): Item[] {
    const seen = new Set<string>();
    return items.flatMap((item): Item[] => {
      if ('key' in item) return [item];
      const results = item.results.filter(({ id }) => {
        const isRepeat = seen.has(id) || this.#memory.hasResult(item.turn.traceId, id);
        if (isRepeat) repeats.inc();
        seen.add(id);
        return !isRepeat;
      });
      return results.length > 0 ? [{ ...item, results }] : [];
    });
  }
}
