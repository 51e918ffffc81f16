import type { ConversationsConfig } from '../config/sections/assembly.ts';
import type { OpenConversationTurn } from '../store/results/recovery.ts';

/** Beyond this a conversation closes and the next one begins, since a judge could not read it whole anyway. */
const MOST_TURNS = 500;

export interface Conversation {
  evalName: string;
  turnIds: number[];
  firstAt: number;
  lastAt: number;
}

/** The open conversations of conversation-level evals. Their turns are in the store; only ids are held here. */
export class OpenConversations {
  readonly #limits: ConversationsConfig;
  readonly #open = new Map<string, Conversation>();

  constructor(limits: ConversationsConfig) {
    this.#limits = limits;
  }

  get size(): number {
    return this.#open.size;
  }

  /** Two services that both count their conversations from 1 are kept apart. */
  add({ evalName, serviceName, conversationId, turnId, receivedAt }: OpenConversationTurn, now: number): void {
    const key = `${evalName}\0${serviceName}\0${conversationId}`;
    const conversation = this.#open.get(key) ?? { evalName, turnIds: [], firstAt: receivedAt, lastAt: now };
    conversation.turnIds.push(turnId);
    conversation.lastAt = now;
    this.#open.set(key, conversation);
  }

  /** Removes and returns up to `limit` conversations that have gone idle or grown too old. */
  takeDue(now: number, limit: number): Conversation[] {
    const { idle, max_age: maxAge } = this.#limits;
    const due = this.#open
      .entries()
      .filter(
        ([, { firstAt, lastAt, turnIds }]) =>
          now - lastAt >= idle || now - firstAt >= maxAge || turnIds.length >= MOST_TURNS,
      )
      .take(limit)
      .toArray();
    for (const [key] of due) this.#open.delete(key);
    return due.map(([, conversation]) => conversation);
  }
}
