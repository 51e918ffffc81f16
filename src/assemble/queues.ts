/** A binary heap of things that fall due. */
export class DueQueue<Item> {
  readonly #entries: { at: number; item: Item }[] = [];

  peek(): { at: number; item: Item } | undefined {
    return this.#entries[0];
  }

  push(at: number, item: Item): void {
    const entries = this.#entries;
    let slot = entries.length;
    for (let parent = (slot - 1) >> 1; slot > 0 && entries[parent]!.at > at; parent = (slot - 1) >> 1) {
      entries[slot] = entries[parent]!;
      slot = parent;
    }
    entries[slot] = { at, item };
  }

  pop(): void {
    const entries = this.#entries;
    const moved = entries.pop()!;
    if (entries.length === 0) return;
    let slot = 0;
    for (let child = 1; child < entries.length; child = 2 * slot + 1) {
      if (child + 1 < entries.length && entries[child + 1]!.at < entries[child]!.at) child++;
      if (entries[child]!.at >= moved.at) break;
      entries[slot] = entries[child]!;
      slot = child;
    }
    entries[slot] = moved;
  }
}

export interface Listed<Item> {
  list: { remove(item: Item): void } | undefined;
  older: Item | undefined;
  newer: Item | undefined;
}

/** Items from the least recently touched to the most. They carry their own links, so each step takes constant time. */
export class RecencyList<Item extends Listed<Item>> {
  oldest: Item | undefined = undefined;
  size = 0;
  #newest: Item | undefined = undefined;

  /** Takes the item from whichever list it is in. */
  touch(item: Item): void {
    item.list?.remove(item);
    item.list = this;
    this.size++;
    item.older = this.#newest;
    if (this.#newest) this.#newest.newer = item;
    this.#newest = item;
    this.oldest ??= item;
  }

  remove(item: Item): void {
    if (item.older) item.older.newer = item.newer;
    else this.oldest = item.newer;
    if (item.newer) item.newer.older = item.older;
    else this.#newest = item.older;
    item.list = item.older = item.newer = undefined;
    this.size--;
  }
}
