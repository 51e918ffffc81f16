import type { ConversationsConfig } from '../config/sections/assembly.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { Leases } from '../store/leases.ts';
import {
  closeConversationTurns,
  countOpenConversations,
  dueConversationTurns,
  postponeConversationTurns,
  type OpenConversationTurn,
} from '../store/results/open-conversations.ts';
import { readState, updateState } from '../store/results/state.ts';
import { readTurns } from '../store/results/turn-texts.ts';
import { ConversationHolder, conversationKey } from './conversation-rule.ts';
import type { LiveEval, LiveEvals } from './live-eval.ts';
import type { Recorder } from './recorder.ts';
import { passOver } from './scoring-faults.ts';
import type { Scoring } from './scoring.ts';
import type { StoreAccess } from './store-access.ts';

const TURNS_PER_STEP = 200;
const STARTS_STATE = 'starts';
const REMEMBERED_STARTS = 32;
const LEASE_MS = 10_000;
/** Counting reads every open turn, so it may take only this share of the time. */
const COUNTING_SHARE = 0.02;

interface Dependencies {
  limits: ConversationsConfig;
  evals: LiveEvals;
  access: StoreAccess;
  recorder: Recorder;
  scoring: Scoring;
  /** On a shared store, where one sidecar at a time closes an eval's conversations. */
  leases: Leases | undefined;
}

/** Closes the conversations of conversation-level evals. Their turns wait in the store, whichever sidecar saw them. */
export class OpenConversations {
  readonly #use: Dependencies;
  /** By eval. Undefined until they are first counted. */
  #counts: { evalName: string; count: number }[] | undefined;
  #nextCountAt = 0;

  constructor(dependencies: Dependencies) {
    this.#use = dependencies;
  }

  get size(): number {
    return this.#counts?.reduce((sum, { count }) => sum + count, 0) ?? 0;
  }

  /** Time spent stopped is not idleness: the app could not have sent anything. */
  async noteStart(time: number): Promise<void> {
    await this.#count();
    if (this.#evalNames().size === 0) return;
    await updateState<number[]>(this.#use.access.database, STARTS_STATE, (starts = []) =>
      [...starts.filter((start) => start < time), time].slice(-REMEMBERED_STARTS),
    );
  }

  /** Scores each conversation that had ended by `time`. All turns received before then must be in the store. */
  async closeDue(time: number): Promise<void> {
    const { limits, evals, leases } = this.#use;
    if (this.#counts && this.#evalNames().size === 0) return;
    for (const name of this.#evalNames()) {
      const live = evals.byLevel.conversation?.find(({ definition }) => definition.name === name);
      // An eval that this sidecar lacks may belong to another sidecar, so leave that one ample time to close its
      // conversations.
      const dueBy = live || !leases ? time : time - limits.max_age - limits.idle;
      while (await this.#closeSome(name, live, dueBy));
    }
    if (performance.now() >= this.#nextCountAt) await this.#count();
  }

  #evalNames(): Set<string> {
    const live = this.#use.evals.byLevel.conversation ?? [];
    return new Set([
      ...live.map(({ definition }) => definition.name),
      ...(this.#counts ?? []).map((each) => each.evalName),
    ]);
  }

  async #count(): Promise<void> {
    const start = performance.now();
    this.#counts = await countOpenConversations(this.#use.access.database);
    this.#nextCountAt = start + (performance.now() - start) / COUNTING_SHARE;
  }

  /** Says whether more may be due. */
  async #closeSome(evalName: string, live: LiveEval | undefined, time: number): Promise<boolean> {
    const { limits, access, recorder, leases } = this.#use;
    const { database } = access;
    const latestArrival = Date.now() + limits.idle + MINUTE_MS;
    const due = { time, latest: latestArrival + limits.idle, limit: TURNS_PER_STEP };
    const waiting = await dueConversationTurns(database, evalName, due);
    if (waiting.length === 0 || (leases && !(await leases.acquire(`conversations/${evalName}`, LEASE_MS))))
      return false;

    const starts = (await readState<number[]>(database, STARTS_STATE)) ?? [];
    const holder = new ConversationHolder<OpenConversationTurn>(
      limits,
      starts.filter((start) => start <= latestArrival),
    );
    for (const turn of waiting) {
      // A turn from the future was received while the clock was ahead, and would keep its conversation open until then.
      const receivedAt = turn.receivedAt > latestArrival ? time - limits.idle : turn.receivedAt;
      holder.add(conversationKey(turn), { ...turn, receivedAt });
    }
    const idsOf = (turns: OpenConversationTurn[]): number[] => turns.map(({ turnId }) => turnId);
    const ended = [...holder.takeDue(time)].map(idsOf);
    if (live) for (const turnIds of ended) await this.#score(turnIds, live);
    // Remove the open turns only after the results are stored, so that a crash leaves them open. Closing twice is
    // harmless.
    if (!(await recorder.settled())) return false;
    await database.batch([
      closeConversationTurns(evalName, ended.flat()),
      ...holder
        .held()
        .map(({ turns, end }) => postponeConversationTurns(evalName, idsOf(turns), Math.min(end, due.latest))),
    ]);
    return true;
  }

  async #score(turnIds: number[], live: LiveEval): Promise<void> {
    const { access, recorder, scoring } = this.#use;
    const turns = await readTurns(access.database, turnIds);
    if (turns.size === 0) return;
    try {
      scoring.scoreConversation([...turns.values()], live, [...turns.keys()]);
    } catch (error) {
      passOver({ traceId: turns.values().next().value!.turn.traceId }, error);
    }
    await recorder.room();
  }
}
