import type { ConversationsConfig } from '../config/sections/assembly.ts';
import type { StoredTurn } from '../store/results/batch.ts';
import type { OpenConversationTurn, Recovery } from '../store/results/recovery.ts';
import type { Recorder } from './recorder.ts';

/** Beyond this a conversation closes and the next one begins, since a judge could not read it whole anyway. */
export const MOST_TURNS = 500;
const CONVERSATIONS_PER_STEP = 200;

interface Conversation {
  evalName: string;
  turnIds: number[];
  firstAt: number;
  lastAt: number;
}

/** Two services that both count their conversations from 1 are kept apart. */
export function conversationKey(of: { evalName: string; serviceName: string; conversationId: string | null }): string {
  return `${of.evalName}\0${of.serviceName}\0${of.conversationId}`;
}

/** The open conversations of conversation-level evals. Their turns are in the store; only ids are held here. */
export class OpenConversations {
  readonly #limits: ConversationsConfig;
  readonly #recorder: Recorder;
  readonly #recovery: Recovery;
  readonly #open = new Map<string, Conversation>();

  constructor(limits: ConversationsConfig, recorder: Recorder, recovery: Recovery) {
    this.#limits = limits;
    this.#recorder = recorder;
    this.#recovery = recovery;
    // Time spent stopped is not idleness: the app could not have sent anything.
    for (const turn of recovery.openConversationTurns()) this.#hold(turn, Date.now());
  }

  get size(): number {
    return this.#open.size;
  }

  add({ id: turnId, turn: { serviceName, conversationId }, receivedAt }: StoredTurn, evalName: string): void {
    this.#recorder.setConversationTurn(turnId, evalName, true);
    this.#hold({ evalName, serviceName, conversationId: conversationId!, turnId, receivedAt }, receivedAt);
  }

  /** Hands each conversation that has ended to `score`, with those of its turns that were not deleted. */
  async closeDue(now: number, score: (evalName: string, turns: StoredTurn[]) => void): Promise<void> {
    for (let due; (due = this.#takeDue(now, CONVERSATIONS_PER_STEP)).length > 0;) {
      await this.#recorder.settled();
      for (const { evalName, turnIds } of due) {
        const turns = turnIds.flatMap((id) => this.#recovery.turn(id) ?? []);
        if (turns.length > 0) score(evalName, turns);
        for (const id of turnIds) this.#recorder.setConversationTurn(id, evalName, false);
      }
    }
  }

  #hold(turn: OpenConversationTurn, now: number): void {
    const { evalName, turnId, receivedAt } = turn;
    const key = conversationKey(turn);
    const conversation = this.#open.get(key) ?? { evalName, turnIds: [], firstAt: receivedAt, lastAt: now };
    conversation.turnIds.push(turnId);
    conversation.lastAt = now;
    this.#open.set(key, conversation);
  }

  /** Removes and returns up to `limit` conversations that have gone idle or grown too old. */
  #takeDue(now: number, limit: number): Conversation[] {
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
