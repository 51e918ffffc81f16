import { ConversationHolder } from '../conversation-rule.ts';

/** It stays packed for as long as its conversation is open. */
export interface HeldTurn {
  offset: number;
  receivedAt: number;
  /** Tells a turn that was forwarded twice. */
  id: string;
  packed: Buffer;
}

/** The open conversations of one partition, where a turn may come twice and holds back the committed offset. */
export class HeldConversations extends ConversationHolder<HeldTurn> {
  /** By id, in rising order. */
  readonly #offsets = new Map<string, number>();

  oldestOffset(): number | undefined {
    return this.#offsets.values().next().value;
  }

  override add(key: string, held: HeldTurn): void {
    if (this.#offsets.has(held.id)) return;
    this.#offsets.set(held.id, held.offset);
    super.add(key, held);
  }

  override *takeDue(now: number): Generator<HeldTurn[]> {
    for (const ended of super.takeDue(now)) {
      for (const { id } of ended) this.#offsets.delete(id);
      yield ended;
    }
  }
}
