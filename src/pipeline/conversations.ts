import type { ConversationsConfig } from '../config/sections/assembly.ts';
import type { StoredTurn } from '../store/results/batch.ts';
import type { OpenConversationTurn, Recovery } from '../store/results/recovery.ts';
import { ConversationHolder, conversationKey } from './conversation-rule.ts';
import type { Recorder } from './recorder.ts';

const CONVERSATIONS_PER_STEP = 200;
const STARTS_STATE = 'starts';
const REMEMBERED_STARTS = 32;

/** The open conversations of conversation-level evals. Their turns are in the store; only ids are held here. */
export class OpenConversations {
  readonly #recorder: Recorder;
  readonly #recovery: Recovery;
  readonly #starts: number[];
  readonly #open: ConversationHolder<Pick<OpenConversationTurn, 'evalName' | 'turnId' | 'receivedAt'>>;

  constructor(limits: ConversationsConfig, recorder: Recorder, recovery: Recovery) {
    this.#recorder = recorder;
    this.#recovery = recovery;
    // Time spent stopped is not idleness: the app could not have sent anything.
    this.#starts = [...(recovery.state<number[]>(STARTS_STATE) ?? []), Date.now()].slice(-REMEMBERED_STARTS);
    this.#open = new ConversationHolder(limits, this.#starts);
    for (const turn of recovery.openConversationTurns()) this.#open.add(conversationKey(turn), turn);
  }

  get size(): number {
    return this.#open.size;
  }

  add({ id: turnId, turn: { serviceName, conversationId }, receivedAt }: StoredTurn, evalName: string): void {
    this.#recorder.setConversationTurn(turnId, evalName, true);
    this.#recorder.saveState(STARTS_STATE, this.#starts);
    this.#open.add(conversationKey({ evalName, serviceName, conversationId }), { evalName, turnId, receivedAt });
  }

  /** Hands each conversation that has ended to `score`, with those of its turns that were not deleted. */
  async closeDue(now: number, score: (evalName: string, turns: StoredTurn[]) => void): Promise<void> {
    for (let due; (due = this.#open.takeDue(now).take(CONVERSATIONS_PER_STEP).toArray()).length > 0;) {
      await this.#recorder.settled();
      for (const held of due) {
        const { evalName } = held[0]!;
        const turns = held.flatMap(({ turnId }) => this.#recovery.turn(turnId) ?? []);
        if (turns.length > 0) score(evalName, turns);
        for (const { turnId } of held) this.#recorder.setConversationTurn(turnId, evalName, false);
      }
    }
  }
}
