import type { ClosedTurn } from '../assemble/assembler.ts';
import { joinTurns } from '../model/conversation.ts';
import type { Pending, StoredTurn } from '../store/results/batch.ts';
import { counter } from '../telemetry/metrics.ts';
import type { LiveEval, LiveEvals } from './live-eval.ts';
import { noteMissingConversationId } from './missing-conversation-id.ts';
import type { Recorder } from './recorder.ts';
import { passOver } from './scoring-faults.ts';
import type { MatchWatch } from './unmatched.ts';
import type { WaitingWork } from './waiting-work.ts';

const selectedResults = counter('selected', 'Results asked for: turns selected, times their evaluators.', ['eval']);

/** Keeps the turns of a conversation together until it closes. */
export interface Conversations {
  add(stored: StoredTurn, evalName: string): void;
}

interface Dependencies {
  evals: LiveEvals;
  recorder: Pick<Recorder, 'erased' | 'addTurn' | 'addVerdicts'>;
  waiting: WaitingWork;
  matches: MatchWatch;
  conversations: Conversations;
}

/** Takes each closed turn to the evals that select it. The only place where live evaluation starts. */
export class Scoring {
  readonly #use: Dependencies;

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
  }

  /** The promises are those of work that is still waiting. */
  take(closed: ClosedTurn): Promise<void>[] {
    try {
      return this.#take(closed);
    } catch (error) {
      passOver({ traceId: closed.turn.traceId }, error);
      return [];
    }
  }

  #take(closed: ClosedTurn): Promise<void>[] {
    const { turn, spanIds, receivedAt } = closed;
    const { evals, recorder, matches, conversations } = this.#use;
    if (recorder.erased.has(turn.traceId)) return [];
    const selecting = (candidates: readonly LiveEval[], candidate: typeof turn): LiveEval[] =>
      candidates.filter((live) => {
        const rejection = live.selector.rejection(candidate);
        matches.note(live, candidate, rejection);
        return rejection === null;
      });
    const { turn: ofTurns = [], conversation = [], operation } = evals.byLevel;

    const forTurn = selecting(ofTurns, turn);
    const forConversation = selecting(conversation, turn);
    const stored = recorder.addTurn(turn, receivedAt, spanIds, forTurn.length + forConversation.length > 0);
    const waiting = this.#score(stored, forTurn);

    for (const live of forConversation) {
      if (turn.conversationId === null) {
        noteMissingConversationId(live.definition.name, turn);
        waiting.push(...this.scoreConversation([stored], live));
      } else conversations.add(stored, live.definition.name);
    }
    for (const call of operation ? closed.operations() : []) {
      const forCall = selecting(operation!, call);
      if (forCall.length > 0) waiting.push(...this.#score(recorder.addTurn(call, receivedAt, [], true), forCall));
    }
    return waiting;
  }

  scoreConversation(turns: Omit<StoredTurn, 'id'>[], live: LiveEval): Promise<void>[] {
    const joined = joinTurns(turns.map(({ turn }) => turn));
    return this.#score(this.#use.recorder.addTurn(joined, turns.at(-1)!.receivedAt, [], true), [live]);
  }

  #score(stored: StoredTurn, evals: LiveEval[]): Promise<void>[] {
    const pending: Pending[] = [];
    for (const { definition, scorer, results } of evals) {
      const { name: evalName, sample_rate: probability } = definition;
      const { verdicts, waiting } = scorer.start(stored.turn);
      selectedResults.inc({ eval: evalName }, verdicts.length + waiting.length);
      this.#use.recorder.addVerdicts(stored, evalName, verdicts, probability, results);
      if (waiting.length > 0)
        pending.push({ evalName, criteria: waiting, probability, isAdmitted: false, since: Date.now() });
    }
    return pending.length > 0 ? this.#use.waiting.add(stored, pending) : [];
  }
}
