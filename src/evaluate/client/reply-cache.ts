import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { unlessAborted } from '../../model/abort.ts';
import { HOUR_MS } from '../../model/time.ts';
import { counter } from '../../telemetry/metrics.ts';
import { JudgeFailure } from './failure.ts';

const reused = counter('judge_calls_saved', 'Requests answered by an identical earlier or running call.');

/** Identical requests are paid for once, whether the first has finished or is still in flight. */
export class ReplyCache<Reply extends object> {
  // Replies can quote users, so they are kept only briefly.
  readonly #finished = new LRUCache<string, Reply>({
    max: 10_000,
    maxSize: 8_000_000,
    sizeCalculation: (reply) => JSON.stringify(reply).length,
    ttl: HOUR_MS,
  });
  readonly #running = new Map<string, Promise<Reply>>();

  async get(
    request: unknown,
    signal: AbortSignal,
    fetch: () => Promise<Reply>,
    isWorthKeeping: (reply: Reply) => boolean = () => true,
  ): Promise<Reply> {
    const key = hash('sha256', JSON.stringify(request), 'base64');
    for (;;) {
      const known = this.#finished.get(key) ?? this.#running.get(key);
      if (!known) break;
      try {
        const reply = await unlessAborted(Promise.resolve(known), signal);
        reused.inc();
        return reply;
      } catch (error) {
        // Any other error means that the first caller stopped waiting, so this caller must make the request itself.
        if (error instanceof JudgeFailure || signal.aborted) throw error;
      }
    }
    const running = fetch()
      .then((reply) => {
        if (isWorthKeeping(reply)) this.#finished.set(key, reply);
        return reply;
      })
      .finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }
}
