import type { ClosedTurn } from '../assemble/assembler.ts';
import { joinTurns } from '../model/conversation.ts';
import { drawForText, EXECUTOR_SALT } from '../sample/chance.ts';
import type { ReceivedTurn, TurnWrite } from '../store/results/batch.ts';
import { counter } from '../telemetry/metrics.ts';
import type { LiveEval, LiveEvals } from './live-eval.ts';
import { noteMissingConversationId } from './missing-conversation-id.ts';
import { addSkips, addVerdicts, type Recorder } from './recorder.ts';
import { passOver } from './scoring-faults.ts';
import type { MatchWatch } from './unmatched.ts';

const OVER_CPU_SHARE = 'The local model is at its share of CPU. Raise models.cpu to check more turns.';

const selectedResults = counter('selected', 'Results asked for: turns selected, times their evaluators.', ['eval']);

interface Dependencies {
  evals: LiveEvals;
  recorder: Recorder;
  matches: MatchWatch;
  /** How long after a turn its conversation can end, at the earliest. */
  conversationMs: number;
}

/** Takes each closed turn to the evals that select it. The only place where live evaluation starts. */
export class Scoring {
  readonly #use: Dependencies;

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
  }

  take(closed: ClosedTurn): void {
    try {
      this.#take(closed);
    } catch (error) {
      passOver({ traceId: closed.turn.traceId }, error);
    }
  }

  /** `turnIds` are those of the turns in the store, where they are there already. */
  scoreConversation(turns: ReceivedTurn[], live: LiveEval, turnIds?: number[]): void {
    const turn = joinTurns(turns.map((each) => each.turn));
    const receivedAt = turns.reduce((last, each) => Math.max(last, each.receivedAt), 0);
    this.#score({ turn, receivedAt, quotedTurnIds: turnIds }, [live]);
  }

  #take(closed: ClosedTurn): void {
    const { turn, spanIds, receivedAt } = closed;
    const { evals, matches, conversationMs } = this.#use;
    const selecting = (candidates: readonly LiveEval[], candidate: typeof turn): LiveEval[] =>
      candidates.filter((live) => {
        const rejection = live.selector.rejection(candidate);
        matches.note(live, candidate, rejection);
        return rejection === null;
      });
    const { turn: ofTurns = [], conversation = [], operation } = evals.byLevel;

    const forConversation = selecting(conversation, turn);
    const opens = (turn.conversationId === null ? [] : forConversation).map(({ definition }) => ({
      evalName: definition.name,
      checkAt: receivedAt + conversationMs,
    }));
    const forTurn = selecting(ofTurns, turn);
    const rates = [...forTurn, ...forConversation].map(({ definition }) => definition.sample_rate);
    const sampleRate = Math.max(0, ...rates) || undefined;
    this.#score({ turn, receivedAt, usedSpanIds: spanIds, opens, sampleRate }, forTurn);

    for (const live of turn.conversationId === null ? forConversation : []) {
      noteMissingConversationId(live.definition.name, turn);
      this.scoreConversation([closed], live);
    }
    for (const call of operation ? closed.operations() : []) {
      const forCall = selecting(operation!, call);
      if (forCall.length > 0) this.#score({ turn: call, receivedAt }, forCall);
    }
  }

  /** Checks answer at once. The other criteria are stored as pending, and the evaluation queue takes them from there. */
  #score(subject: Omit<TurnWrite, 'results' | 'pending'>, evals: LiveEval[]): void {
    const write: TurnWrite = { ...subject, results: [], pending: [] };
    for (const { definition, scorer, results } of evals) {
      const { name: evalName, sample_rate: probability } = definition;
      const { verdicts, waiting } = scorer.start(write.turn);
      selectedResults.inc({ eval: evalName }, verdicts.length + waiting.length);
      addVerdicts(write, { evalName, probability }, verdicts, results);
      for (const criteria of Map.groupBy(waiting, (criterion) => scorer.executorOf(criterion)?.name).values()) {
        const isAdmitted = criteria[0]!.judgeModel === null;
        const chance = scorer.executorOf(criteria[0]!)?.chance?.() ?? 1;
        const part = { evalName, criteria, probability: probability * chance, isAdmitted, since: Date.now() };
        const { traceId, answerSpanId } = write.turn;
        if (chance === 1 || drawForText(traceId + answerSpanId, EXECUTOR_SALT) < chance) write.pending.push(part);
        else addSkips(write, [part], 'over_budget', OVER_CPU_SHARE);
      }
    }
    this.#use.recorder.add(write);
  }
}
