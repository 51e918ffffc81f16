import { gunzipSync, gzipSync } from 'node:zlib';
import { createTurn, type Turn } from '../../model/turn.ts';
import { ignoreAbort, persist } from '../../log/kafka/client.ts';
import type { KafkaLog } from '../../log/kafka/kafka-log.ts';
import { partitionOf } from '../../log/kafka/partitioning.ts';
import { storedSize } from '../../log/kafka/records.ts';
import type { StoredTurn } from '../../store/results/batch.ts';
import { conversationKey } from '../conversation-rule.ts';

/** A closed turn on its way to the worker that has its conversation. */
interface Forwarded {
  evalName: string;
  receivedAt: number;
  turn: Turn;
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
