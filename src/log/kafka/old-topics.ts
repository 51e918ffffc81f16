// Version 0.1.0 had no shared store, and kept its state in topics. This reads what it left there, once, for the upgrade.
import { gunzipSync } from 'node:zlib';
import type { JsonObject } from '../../model/json.ts';
import type { Payload } from '../../model/log.ts';
import { MINUTE_MS } from '../../model/time.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import { persist } from './client.ts';
import { EARLIEST, LATEST, type Cluster } from './cluster.ts';
import { Fetcher } from './fetcher.ts';
import { counts, entryOf, type KafkaRecord } from './records.ts';

/** How long 0.1.0 remembered a finished turn beyond the point of replay. */
const REMEMBERED_MS = 6 * MINUTE_MS;

/** What a worker wrote in front of each batch of results. */
interface Note {
  /** `key` is a trace id, or for a turn of a closed conversation the eval's name, a NUL and the trace id. */
  finished: { key: string; spanIds: string[] }[];
  state?: unknown;
}

export interface ConversationTurn {
  evalName: string;
  receivedAt: number;
  turn: Turn;
}

export class OldTopics implements AsyncDisposable {
  readonly #cluster: Cluster;
  readonly #fetcher: Fetcher;
  readonly #signal: AbortSignal;
  readonly #names: Record<'conversations' | 'conversationResults' | 'schedules', string>;

  constructor(cluster: Cluster, signal: AbortSignal) {
    const { telemetry } = cluster.topics;
    this.#cluster = cluster;
    this.#fetcher = new Fetcher(cluster);
    this.#signal = signal;
    this.#names = {
      conversations: `${telemetry}.conversations`,
      conversationResults: `${telemetry}.conversation-results`,
      schedules: `${telemetry}.schedules`,
    };
  }

  async exist(): Promise<boolean> {
    const present = await persist('list the topics', this.#signal, () => this.#cluster.listTopics());
    return Object.values(this.#names).every((name) => present.includes(name));
  }

  /** Results of conversations and schedules that some exporter has yet to deliver. Those of turns stay where they are. */
  async *undeliveredResults(exporterNames: string[]): AsyncGenerator<Payload> {
    const readers = exporterNames.map((name) => `export/${name}`);
    for (const topic of readers.length > 0 ? [this.#names.conversationResults, this.#names.schedules] : []) {
      for await (const record of this.#read(topic, await this.#resumeOffsets(readers, topic))) {
        const payload = entryOf(record)?.payload;
        if (payload) yield payload;
      }
    }
  }

  /** By trace, the spans of turns that were scored in full, and that scoring may still read again. */
  async finishedSpans(): Promise<Map<string, string[]>> {
    const { telemetry, results } = this.#cluster.topics;
    return this.#finishedSince(results, await this.#firstUnfinishedAt(telemetry));
  }

  /** The turns of conversations that had not closed. A turn that was not finished is left out, since it is scored again. */
  async *openConversationTurns(): AsyncGenerator<ConversationTurn> {
    const { conversations, conversationResults } = this.#names;
    const since = await this.#firstUnfinishedAt(conversations);
    const scored = await this.#finishedSince(this.#cluster.topics.results, since);
    const closed = await this.#finishedSince(conversationResults, since);
    for await (const record of this.#read(conversations, await this.#resumeOffsets(['scoring'], conversations))) {
      if (!counts(record)) continue;
      const { evalName, receivedAt, turn }: ConversationTurn = JSON.parse(gunzipSync(record.value).toString());
      const names = (spanIds: string[] | undefined): boolean => spanIds?.includes(turn.answerSpanId) ?? false;
      if (names(scored.get(turn.traceId)) && !names(closed.get(`${evalName}\0${turn.traceId}`)))
        yield { evalName, receivedAt, turn: createTurn(turn) };
    }
  }

  /** How far each recurring eval had come, by its name. */
  async scheduleProgress(): Promise<[name: string, progress: JsonObject][]> {
    const { schedules } = this.#names;
    let state: unknown;
    for await (const note of this.#notes(schedules, await this.#offsets(schedules, EARLIEST))) state = note.state;
    return (state as [string, JsonObject][] | undefined) ?? [];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#fetcher.close();
  }

  #offsets(topic: string, time: number): Promise<number[]> {
    return this.#cluster.offsetsUntil(topic, time, this.#signal);
  }

  /** By partition, where the slowest of these readers would go on. */
  async #resumeOffsets(readers: string[], topic: string): Promise<number[]> {
    const committed = await persist('look up an offset', this.#signal, () =>
      Promise.all(readers.map((reader) => this.#cluster.committedOffsets(reader, topic))),
    );
    return (await this.#offsets(topic, EARLIEST)).map((earliest, partition) => {
      const known = committed.flatMap((offsets) => offsets.get(partition) ?? []);
      return known.length > 0 ? Math.max(earliest, Math.min(...known)) : earliest;
    });
  }

  /** When the oldest record that scoring had not finished with was written. The present where there is none. */
  async #firstUnfinishedAt(topic: string): Promise<number> {
    const ends = await this.#offsets(topic, LATEST);
    let oldest = Date.now();
    for (const [partition, start] of (await this.#resumeOffsets(['scoring'], topic)).entries()) {
      const end = Math.min(start + 1, ends[partition]!);
      for await (const { receivedAt } of this.#fetcher.range(topic, partition, start, end, this.#signal))
        oldest = Math.min(oldest, receivedAt);
    }
    return oldest;
  }

  async #finishedSince(topic: string, time: number): Promise<Map<string, string[]>> {
    const spanIds = new Map<string, string[]>();
    for await (const { finished } of this.#notes(topic, await this.#offsets(topic, time - REMEMBERED_MS))) {
      for (const each of finished) spanIds.set(each.key, [...(spanIds.get(each.key) ?? []), ...each.spanIds]);
    }
    return spanIds;
  }

  async *#notes(topic: string, starts: number[]): AsyncGenerator<Note> {
    for await (const record of this.#read(topic, starts)) {
      if (counts(record) && !record.label!.payload) yield JSON.parse(record.value.toString()).note;
    }
  }

  /** Each partition in turn, from its offset in `starts` to its end. */
  async *#read(topic: string, starts: number[]): AsyncGenerator<KafkaRecord> {
    const ends = await this.#offsets(topic, LATEST);
    for (const [partition, start] of starts.entries()) {
      if (start >= 0) yield* this.#fetcher.range(topic, partition, start, ends[partition]!, this.#signal);
    }
  }
}
