import type { IndexConfig } from '../config/sections/storage.ts';
import { UserError } from '../model/errors.ts';
import type { Database } from '../store/database/database.ts';
import {
  indexProgress,
  regainedTurns,
  replaceFacts,
  saveFacts,
  unindexedTurns,
  type Indexed,
  type UnindexedTurn,
} from '../store/analysis/facts.ts';
import { linkFeedback } from '../store/analysis/feedback.ts';
import { readTurns } from '../store/results/turn-texts.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { factsOf, indexedWordsOf, NO_FACTS } from './facts.ts';
import { TopicTracker, type Embedder } from './topics/tracker.ts';

const TURNS_AT_ONCE = 200;
const LONGEST_QUEUE_TO_EMBED = 10_000;

/** If the embedding model fails, turns get no topic, but are still indexed. */
function unlessModelFailed(error: unknown): undefined {
  if (!(error instanceof UserError && error.code === 'model_failed')) throw error;
  warnOccasionally('topics', { error: error.message, fix: error.suggestion }, 'New turns get no topic');
  return undefined;
}

/** Follows the stored turns, and records each one's facts, topic and words. Scoring never waits for it. */
export class Indexer {
  readonly #database: Database;
  readonly #isSearchable: boolean;
  readonly #topics: TopicTracker | undefined;
  readonly #embeds: boolean;
  #step: Promise<boolean> | undefined;
  #lastIndexed: number = 0;

  constructor(database: Database, { search, topics }: IndexConfig, embedder: Embedder | undefined) {
    this.#database = database;
    this.#isSearchable = search;
    this.#embeds = embedder !== undefined;
    this.#topics = topics ? new TopicTracker(database, embedder) : undefined;
  }

  /** Works for about `durationMs` at most, and says whether every turn is indexed. */
  async catchUp(durationMs: number): Promise<boolean> {
    const deadline = performance.now() + durationMs;
    // A step that is under way may have read the turns before the caller's newest was stored.
    await this.#step?.catch(() => {});
    do {
      this.#step ??= this.#indexSome().finally(() => (this.#step = undefined));
      if (await this.#step) return true;
    } while (performance.now() < deadline);
    return false;
  }

  /** The model has a small share of CPU. Where traffic outruns it, some turns go without a topic so that search keeps up. */
  async #isTooBusyToEmbed(): Promise<boolean> {
    return this.#embeds && (await indexProgress(this.#database)).unindexed > LONGEST_QUEUE_TO_EMBED;
  }

  async #read(unindexed: UnindexedTurn[]): Promise<Indexed> {
    const single = unindexed.filter(({ isConversation }) => !isConversation).map(({ id }) => id);
    const stored = await readTurns(this.#database, single, { isBrief: true });
    const turns = new Map([...stored].map(([id, { turn }]) => [id, turn]));
    const topics = (await this.#isTooBusyToEmbed())
      ? undefined
      : await this.#topics?.topicsOf(turns).catch(unlessModelFailed);
    const facts = unindexed.map(({ id, isConversation, probability }) => ({
      turnId: id,
      weight: isConversation || !probability ? null : 1 / probability,
      topicId: topics?.get(id) ?? null,
      ...(turns.has(id) ? factsOf(turns.get(id)!) : NO_FACTS),
    }));
    const words = new Map(this.#isSearchable ? [...turns].map(([id, turn]) => [id, indexedWordsOf(turn)]) : []);
    return { facts, words };
  }

  async #indexSome(): Promise<boolean> {
    const unindexed = await unindexedTurns(this.#database, TURNS_AT_ONCE);
    if (unindexed.length > 0) {
      this.#lastIndexed = unindexed.at(-1)!.id;
      await saveFacts(this.#database, await this.#read(unindexed));
      await linkFeedback(this.#database, { first: unindexed[0]!.id, last: this.#lastIndexed });
    }
    const regained = await regainedTurns(this.#database, TURNS_AT_ONCE);
    if (regained.length > 0) await replaceFacts(this.#database, await this.#read(regained));
    await this.#topics?.fitIfDue(this.#lastIndexed).catch(unlessModelFailed);
    return Math.max(unindexed.length, regained.length) < TURNS_AT_ONCE;
  }
}
