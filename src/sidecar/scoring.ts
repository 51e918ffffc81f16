import type { ClosedTurn } from '../assemble/assembler.ts';
import type { ConversationsConfig } from '../config/sections/assembly.ts';
import { joinTurns } from '../model/conversation.ts';
import type { Pending, StoredTurn } from '../store/results/batch.ts';
import type { Recovery } from '../store/results/recovery.ts';
import { counter } from '../telemetry/metrics.ts';
import { OpenConversations } from './conversations.ts';
import type { LiveEval, LiveEvals } from './live-eval.ts';
import type { Recorder } from './recorder.ts';
import { MatchWatch } from './unmatched.ts';
import type { WaitingWork } from './waiting-work.ts';

const CONVERSATIONS_PER_STEP = 200;

const selectedResults = counter('selected', 'Results asked for: turns selected, times their evaluators.', ['eval']);

interface Dependencies {
  evals: LiveEvals;
  recorder: Recorder;
  recovery: Recovery;
  waiting: WaitingWork;
}

/** Takes each closed turn to the evals that select it. The only place where live evaluation starts. */
export class Scoring {
  readonly matches: MatchWatch = new MatchWatch();
  readonly conversations: OpenConversations;
  readonly #use: Dependencies;

  constructor(dependencies: Dependencies, limits: ConversationsConfig) {
    this.#use = dependencies;
    this.conversations = new OpenConversations(limits);
    // Time spent stopped is not idleness: the app could not have sent anything.
    for (const turn of dependencies.recovery.openConversationTurns()) this.conversations.add(turn, Date.now());
  }

  /** The promises are those of work that is still waiting. */
  take(closed: ClosedTurn): Promise<void>[] {
    const { turn, spanIds, receivedAt } = closed;
    const { evals, recorder } = this.#use;
    if (recorder.erased.has(turn.traceId)) return [];
    const selecting = (candidates: readonly LiveEval[], candidate: typeof turn): LiveEval[] =>
      candidates.filter((live) => {
        const rejection = live.selector.rejection(candidate);
        this.matches.note(live, candidate, rejection);
        return rejection === null;
      });
    const {
      turn: ofTurns = [],
      conversation = [],
      operation,
    } = Object.groupBy(evals.all, (live) => live.definition.evaluation_level);

    const forTurn = selecting(ofTurns, turn);
    const forConversation = selecting(conversation, turn);
    const stored = recorder.addTurn(turn, receivedAt, spanIds, forTurn.length + forConversation.length > 0);
    const waiting = this.#score(stored, forTurn);

    const { serviceName, conversationId } = turn;
    for (const live of forConversation) {
      const evalName = live.definition.name;
      if (conversationId === null) {
        waiting.push(...this.#scoreConversation([stored], live));
      } else {
        recorder.setConversationTurn(stored.id, evalName, true);
        this.conversations.add({ evalName, serviceName, conversationId, turnId: stored.id, receivedAt }, receivedAt);
      }
    }
    for (const call of operation ? closed.operations() : []) {
      const forCall = selecting(operation!, call);
      if (forCall.length > 0) waiting.push(...this.#score(recorder.addTurn(call, receivedAt, [], true), forCall));
    }
    return waiting;
  }

  async closeConversations(now: number): Promise<void> {
    const { evals, recorder, recovery } = this.#use;
    for (let due; (due = this.conversations.takeDue(now, CONVERSATIONS_PER_STEP)).length > 0;) {
      await recorder.settled();
      for (const { evalName, turnIds } of due) {
        const turns = turnIds.flatMap((id) => recovery.turn(id) ?? []);
        const live = evals.get(evalName);
        if (live?.definition.evaluation_level === 'conversation' && turns.length > 0)
          void this.#scoreConversation(turns, live);
        for (const id of turnIds) recorder.setConversationTurn(id, evalName, false);
      }
    }
  }

  #scoreConversation(turns: StoredTurn[], live: LiveEval): Promise<void>[] {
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
    return pending.length > 0 ? [this.#use.waiting.add(stored, pending)] : [];
  }
}
