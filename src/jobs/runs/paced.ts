import { Pacer } from '../../model/pacer.ts';

const BUSY_FOR_MS = 50;

/** Passes `items` on, pausing now and then, so that a long loop still lets heartbeats and signals through. */
export async function* paced<Item>(items: AsyncIterable<Item>, signal?: AbortSignal): AsyncGenerator<Item> {
  const pacer = new Pacer(BUSY_FOR_MS);
  for await (const item of items) {
    await pacer.pause();
    signal?.throwIfAborted();
    yield item;
  }
}
