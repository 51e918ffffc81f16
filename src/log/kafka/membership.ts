import { once } from 'node:events';
import { Consumer, COOPERATIVE_STICKY_ASSIGNOR } from '@platformatic/kafka';
import { unlessAborted } from '../../model/abort.ts';
import { retry } from '../../net/retry.ts';
import { BACKOFF, ignoreAbort, persist, warnOfKafka } from './client.ts';
import type { Cluster } from './cluster.ts';

const LEAVE_MS = 1500;

export interface Place {
  topic: string;
  partition: number;
  offset: number;
}

interface Group {
  groupId: string;
  topic: string;
  /** It joins only once this resolves to true. */
  ready: Promise<boolean> | undefined;
}

/** This process's seat in a consumer group, which it keeps through outages by joining again. */
export class Membership {
  readonly #cluster: Cluster;
  readonly #leaving = new AbortController();
  readonly #stayed: Promise<void>;
  #client: Consumer | undefined;

  /** `onAssigned` is given all that this process has after each change. A rebalance moves only what it must. */
  constructor(cluster: Cluster, group: Group, onAssigned: (all: number[]) => void) {
    this.#cluster = cluster;
    this.#stayed = this.#stay(group, onAssigned);
  }

  /** By partition, with -1 where nothing was ever committed. */
  async committed(topic: string, partitions: number[], signal: AbortSignal): Promise<number[]> {
    const list = async (): Promise<Map<string, bigint[]>> =>
      this.#client!.listCommittedOffsets({ topics: [{ topic, partitions }] });
    return (await persist('look up a place', signal, list)).get(topic)!.map(Number);
  }

  /** Says whether the places were saved. They are not during a rebalance. */
  async commit(places: Place[]): Promise<boolean> {
    if (!this.#client?.isActive()) return false;
    const offsets = places.map((place) => ({ ...place, offset: BigInt(place.offset), leaderEpoch: -1 }));
    return this.#client.commit({ offsets }).then(
      () => true,
      (error) => {
        if (!this.#leaving.signal.aborted) warnOfKafka('save a place', error);
        return false;
      },
    );
  }

  leave(): Promise<void> {
    this.#leaving.abort();
    return this.#stayed;
  }

  async #stay(group: Group, onAssigned: (all: number[]) => void): Promise<void> {
    const { signal } = this.#leaving;
    if (group.ready && !(await unlessAborted(group.ready, signal).catch(() => false))) return;
    const onRetry = (error: unknown): void => warnOfKafka(`take part in the group ${group.groupId}`, error);
    await retry(() => this.#takePart(group, onAssigned), { ...BACKOFF, signal, onRetry }).catch(ignoreAbort(signal));
  }

  /** Joins with a new client, and rejects once that has lost its seat or `leave` is called. */
  async #takePart({ groupId, topic }: Group, onAssigned: (all: number[]) => void): Promise<never> {
    const { signal } = this.#leaving;
    const client = (this.#client = this.#createClient(groupId));
    let memberId: string | null = null;
    const announce = (): void => {
      if (client.closed || signal.aborted) return;
      // Under a new id it was thrown out of the group, and others have had its partitions since.
      if (memberId !== client.memberId) onAssigned([]);
      memberId = client.memberId;
      onAssigned(client.assignments?.flatMap(({ partitions }) => partitions) ?? []);
    };
    client.topics.track(topic);
    client
      .on('consumer:group:join', announce)
      .on('consumer:group:rebalance', announce)
      .on('error', () => {});
    try {
      await unlessAborted(client.joinGroup({}), signal);
      // It also rejects at an `error`, after which the client does not join again by itself.
      const [{ lastError }] = await once(client, 'consumer:heartbeat:stalled', { signal });
      throw lastError ?? new Error('The group coordinator does not answer');
    } finally {
      onAssigned([]);
      await client.close().catch(() => {});
    }
  }

  #createClient(groupId: string): Consumer {
    const { session_timeout: sessionTimeout } = this.#cluster.settings;
    return new Consumer({
      ...this.#cluster.options,
      groupId,
      protocols: [{ name: COOPERATIVE_STICKY_ASSIGNOR, version: 3 }],
      sessionTimeout,
      heartbeatInterval: Math.min(3000, Math.round(sessionTimeout / 10)),
      rebalanceTimeout: 2 * sessionTimeout,
      // A request to join is answered only when the rebalance ends.
      requestTimeout: 3 * sessionTimeout,
      leaveGroupTimeout: LEAVE_MS,
      retries: 5,
    });
  }
}
