import { gunzipSync, gzipSync } from 'node:zlib';
import type { ConversationsConfig } from '../../config/sections/assembly.ts';
import { createTurn, type Turn } from '../../model/turn.ts';
import { ignoreAbort, persist } from '../../store/kafka/client.ts';
import type { KafkaLog } from '../../store/kafka/kafka-log.ts';
import { partitionOf } from '../../store/kafka/partitioning.ts';
import { storedSize } from '../../store/kafka/records.ts';
import type { StoredTurn } from '../../store/results/batch.ts';
import { conversationKey, MOST_TURNS } from '../conversations.ts';

/** A closed turn on its way to the worker that has its conversation. */
interface Forwarded {
  evalName: string;
  receivedAt: number;
  turn: Turn;
}

/** It stays packed for as long as its conversation is open. */
export interface HeldTurn {
  offset: number;
  receivedAt: number;
  /** Tells a turn that was forwarded twice. */
  id: string;
  packed: Buffer;
}

const pack = (forwarded: Forwarded): Buffer => gzipSync(JSON.stringify(forwarded), { level: 1 });

export function unpack(packed: Buffer): Forwarded {
  return JSON.parse(gunzipSync(packed).toString());
}

function withoutText(turn: Turn): Turn {
  const { traceId, spanId, answerSpanId, startTime, endTime, serviceName, agentName, conversationId } = turn;
  const skip = {
    reason: 'too_large',
    detail: 'A turn of this conversation is larger than kafka.max_record_size.',
  } as const;
  return createTurn({
    traceId,
    spanId,
    answerSpanId,
    startTime,
    endTime,
    serviceName,
    agentName,
    conversationId,
    skip,
  });
}

/** Resolves once Kafka has the turn, or `signal` has aborted. */
export function forwardTurn(
  log: KafkaLog,
  { turn, receivedAt }: StoredTurn,
  evalName: string,
  signal: AbortSignal,
): Promise<unknown> {
  const { topics, partitions, maxBytes } = log.cluster;
  const whole = pack({ evalName, receivedAt, turn });
  const value = storedSize(whole) <= maxBytes ? whole : pack({ evalName, receivedAt, turn: withoutText(turn) });
  const partition = partitionOf(conversationKey({ ...turn, evalName }), partitions);
  const write = (): Promise<number> => log.writer.write(topics.conversations, partition, [{ label: {}, value }]);
  return persist("store a conversation's turn", signal, write).catch(ignoreAbort(signal));
}

/**
 * The limits are those of `OpenConversations`, but turns come here late and out of order. So where a conversation ends
 * follows from when its turns were received, and not from when they reached this worker.
 */
export class HeldConversations {
  readonly #limits: ConversationsConfig;
  /** Each in the order of `receivedAt`. */
  readonly #open = new Map<string, HeldTurn[]>();
  /** In rising order. */
  readonly #offsets = new Set<number>();

  constructor(limits: ConversationsConfig) {
    this.#limits = limits;
  }

  get size(): number {
    return this.#open.size;
  }

  oldestOffset(): number | undefined {
    return this.#offsets.values().next().value;
  }

  add(key: string, held: HeldTurn): void {
    const turns = this.#open.get(key) ?? this.#open.set(key, []).get(key)!;
    if (turns.some(({ id }) => id === held.id)) return;
    turns.splice(turns.findLastIndex(({ receivedAt }) => receivedAt <= held.receivedAt) + 1, 0, held);
    this.#offsets.add(held.offset);
  }

  hasDue(now: number): boolean {
    return this.#open.values().some((turns) => this.#endedCount(turns, now) > 0);
  }

  /** Every turn received up to `now` must have been added. */
  *takeDue(now: number): Generator<HeldTurn[]> {
    for (const [key, turns] of this.#open) {
      for (let count; turns.length > 0 && (count = this.#endedCount(turns, now)) > 0;) {
        const ended = turns.splice(0, count);
        for (const { offset } of ended) this.#offsets.delete(offset);
        yield ended;
      }
      if (turns.length === 0) this.#open.delete(key);
    }
  }

  /** How many of `turns` make up their first conversation, or 0 if it had not ended by `now`. */
  #endedCount(turns: HeldTurn[], now: number): number {
    const { idle, max_age: maxAge } = this.#limits;
    const latestEnd = turns[0]!.receivedAt + maxAge;
    for (const [index, { receivedAt }] of turns.entries()) {
      const end = index + 1 === MOST_TURNS ? receivedAt : Math.min(receivedAt + idle, latestEnd);
      if (end > now) return 0;
      if ((turns[index + 1]?.receivedAt ?? Infinity) >= end) return index + 1;
    }
    return 0;
  }
}
