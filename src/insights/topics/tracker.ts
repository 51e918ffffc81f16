import { LRUCache } from 'lru-cache';
import type { Turn } from '../../model/turn.ts';
import type { Database, Queries } from '../../store/database/database.ts';
import { moveToTopic, recentTopicHolders } from '../../store/analysis/facts.ts';
import { readState, saveState } from '../../store/results/state.ts';
import { readTurns } from '../../store/results/turn-texts.ts';
import {
  classifierOf,
  fitTopics,
  NO_TOPICS,
  WORDS,
  type SampledSubject,
  type Subject,
  type TopicModel,
} from './model.ts';
import { FEWEST_ASKERS } from './names.ts';
import { isFollowUp, LONGEST_SUBJECT, termsOf, type Term } from './terms.ts';

/** A local embedding model. */
export interface Embedder {
  name: string;
  embed(texts: string[]): Promise<Float32Array[]>;
}

/** Saved apart from the model, which is large, so that it is cheap to ask whether the model has changed. */
interface Fit {
  /** The id of the newest turn that it saw. */
  lastTurn: number;
  turns: number;
  notBefore: number;
}

const MODEL = 'topics';
const FIT = 'topics_fit';
const SAMPLE_SIZE = 4000;
const READ_AT_ONCE = 200;
/** The pause after a fit, as a multiple of the time that it took. */
const PAUSE_FACTOR = 30;
const LONGEST_PAUSE_MS = 5 * 60_000;

interface Question {
  turnId: number;
  text: string;
  terms: Term[];
}

export async function readTopics(database: Queries): Promise<TopicModel> {
  return (await readState<TopicModel>(database, MODEL)) ?? NO_TOPICS;
}

function earlierQuestion({ history }: Turn): string | undefined {
  return history
    .filter(({ role }) => role === 'user')
    .map(({ parts }) => parts.map((part) => (part.type === 'text' ? part.text : '')).join(' '))
    .findLast((text) => !isFollowUp(text));
}

/** Gives new turns their topic, and fits the topics again as traffic arrives. Sidecars that share a store share them. */
export class TopicTracker {
  readonly #database: Database;
  readonly #embedder: Embedder | undefined;
  readonly #space: string;
  readonly #subjects = new LRUCache<number, Subject>({ max: SAMPLE_SIZE + READ_AT_ONCE });
  /** The last question of each recent conversation, which saves reading a follow-up's whole history. */
  readonly #questions = new LRUCache<string, Question>({ max: SAMPLE_SIZE });
  #loaded: { lastTurn: number; model: TopicModel; classify(subject: Subject): number | null } | undefined;

  constructor(database: Database, embedder: Embedder | undefined) {
    this.#database = database;
    this.#embedder = embedder;
    this.#space = embedder?.name ?? WORDS;
  }

  /** `turns` may lack their history. */
  async topicsOf(turns: Map<number, Turn>): Promise<Map<number, number | null>> {
    const { model, classify } = await this.#current();
    const subjects = await this.#subjectsOf(turns);
    return new Map(subjects.map(([id, subject]) => [id, model.space === this.#space ? classify(subject) : null]));
  }

  /** Refits when the number of turns has grown a lot, and otherwise as often as a small share of CPU allows. */
  async fitIfDue(lastIndexed: number): Promise<void> {
    const { fit, model } = await this.#current();
    const hasAdded = (share: number): boolean =>
      lastIndexed - fit.lastTurn >= Math.max(FEWEST_ASKERS, share * fit.turns);
    const isGrowing = fit.turns < SAMPLE_SIZE && hasAdded(fit.turns < SAMPLE_SIZE / 10 ? 0.25 : 1);
    if (!isGrowing && !(hasAdded(0.005) && Date.now() >= fit.notBefore)) return;

    const started = performance.now();
    const sample = await this.#sample();
    const fitted = fitTopics(model, sample, this.#space);
    const classify = classifierOf(fitted);
    const moved = sample
      .map((subject) => ({ ...subject, to: classify(subject) }))
      .filter(({ topic, to }) => topic !== to);
    const notBefore = Date.now() + Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - started));
    await this.#database.transaction(async (tx) => {
      // Another process has refitted the topics meanwhile. Keep its ids.
      if (((await readState<Fit>(tx, FIT))?.lastTurn ?? 0) !== fit.lastTurn) return;
      await saveState(tx, MODEL, fitted);
      await saveState(tx, FIT, { lastTurn: lastIndexed, turns: sample.length, notBefore } satisfies Fit);
      const moves = [...Map.groupBy(moved, ({ to }) => to)];
      await tx.batch(
        moves.map(([to, turns]) =>
          moveToTopic(
            to,
            turns.map(({ id }) => id),
          ),
        ),
      );
    });
  }

  async #current(): Promise<{ fit: Fit; model: TopicModel; classify: (subject: Subject) => number | null }> {
    const fit = (await readState<Fit>(this.#database, FIT)) ?? { lastTurn: 0, turns: 0, notBefore: 0 };
    if (this.#loaded?.lastTurn !== fit.lastTurn) {
      const model = await readTopics(this.#database);
      this.#loaded = { lastTurn: fit.lastTurn, model, classify: classifierOf(model) };
    }
    return { fit, ...this.#loaded };
  }

  /** What each turn asks, or for a follow-up what was asked before it. */
  async #questionsOf(turns: Map<number, Turn>): Promise<Map<number, Question>> {
    const questions = new Map<number, Question>();
    const unknown: number[] = [];
    for (const [turnId, { query, conversationId }] of turns) {
      const text = query?.slice(0, LONGEST_SUBJECT) ?? '';
      const own = { turnId, text, terms: termsOf(text) };
      questions.set(turnId, own);
      const last = conversationId ? this.#questions.get(conversationId) : undefined;
      if (!isFollowUp(text, own.terms)) {
        if (conversationId) this.#questions.set(conversationId, own);
      } else if (last && last.turnId < turnId) questions.set(turnId, last);
      else unknown.push(turnId);
    }
    for (const [turnId, { turn }] of await readTurns(this.#database, unknown)) {
      const text = earlierQuestion(turn)?.slice(0, LONGEST_SUBJECT);
      if (text) questions.set(turnId, { turnId, text, terms: termsOf(text) });
    }
    return questions;
  }

  async #subjectsOf(turns: Map<number, Turn>): Promise<[number, Subject][]> {
    const asked = [...(await this.#questionsOf(turns))].map(([id, question]) => ({ id, ...question }));
    const readable = asked.filter(({ terms }) => terms.length > 0);
    const embeddings = await this.#embedder?.embed(readable.map(({ text }) => text));
    for (const { id } of asked) this.#subjects.set(id, { terms: [] });
    return readable.map(({ id, terms }, index) => {
      const subject = { terms, embedding: embeddings?.[index] };
      this.#subjects.set(id, subject);
      return [id, subject];
    });
  }

  async #sample(): Promise<SampledSubject[]> {
    const holders = await recentTopicHolders(this.#database, SAMPLE_SIZE);
    const unknown = holders.map(({ id }) => id).filter((id) => !this.#subjects.get(id));
    for (let at = 0; at < unknown.length; at += READ_AT_ONCE) {
      const stored = await readTurns(this.#database, unknown.slice(at, at + READ_AT_ONCE), { isBrief: true });
      await this.#subjectsOf(new Map([...stored].map(([id, { turn }]) => [id, turn])));
    }
    return holders.flatMap((holder) => {
      const subject = this.#subjects.peek(holder.id);
      return subject?.terms.length ? { ...holder, ...subject } : [];
    });
  }
}
