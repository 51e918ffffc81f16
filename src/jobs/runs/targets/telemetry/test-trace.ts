import { randomBytes } from 'node:crypto';
import { Assembler, type Records } from '../../../../assemble/assembler.ts';
import type { AssemblyConfig } from '../../../../config/sections/assembly.ts';
import type { Turn } from '../../../../model/turn.ts';
import { replayLeadMs } from '../../../../pipeline/replay.ts';

/** If no turn holds the reply, wait until the trace has been silent for this long before settling for another turn. */
const SILENCE_MS = 1000;

const lettersOf = (text: string): string => text.replaceAll(/[^\p{L}\p{N}]/gu, '');

/** Whether a turn's answer is what the caller got, give or take formatting and what the app wraps around it. */
function holdsReply({ response }: Turn, reply: string): boolean {
  const [traced, replied] = [lettersOf(response ?? ''), lettersOf(reply)];
  if (traced === '' || replied === '') return response?.trim() === reply.trim();
  // The traced text must be at least half of the reply, because a classifier's "yes" is part of many replies.
  return replied.includes(traced) && 2 * traced.length >= replied.length;
}

/** The trace of one message to the target, assembled as live scoring would. */
export class TestTrace {
  readonly id: string;
  readonly traceparent: string;
  spanCount: number = 0;
  readonly #parentId = randomBytes(8).toString('hex');
  readonly #limits: AssemblyConfig;
  readonly #assembler: Assembler;
  readonly #turns: Turn[] = [];
  #requests = 0;
  #lastArrival = 0;

  constructor(id: string, limits: AssemblyConfig) {
    this.id = id;
    this.traceparent = `00-${this.id}-${this.#parentId}-01`;
    this.#limits = limits;
    this.#assembler = new Assembler({ limits });
  }

  add(records: Records): void {
    for (const span of records.spans ?? []) {
      this.spanCount++;
      // The run's own span is never sent. In production the agent's outermost span would be the root.
      if (span.parentSpanId === this.#parentId) span.parentSpanId = '';
    }
    this.#lastArrival = performance.now();
    this.#assembler.add(records, { offset: this.#requests++, now: this.#lastArrival });
  }

  /** The turn behind `reply`, once nothing more is expected of it. */
  finishedTurn(reply: string): Turn | undefined {
    const now = performance.now();
    const closedNow = this.#close(now);
    const answering = closedNow.findLast((turn) => holdsReply(turn, reply));
    if (answering || this.#turns.length === 0 || now - this.#lastArrival < SILENCE_MS) return answering;
    return this.#assembler.oldestOpenOffset() === undefined ? this.turnSoFar(reply) : undefined;
  }

  /** Like `finishedTurn`, but after the wait has run out: it closes whatever has arrived. */
  turnSoFar(reply: string): Turn | undefined {
    this.#close(performance.now() + replayLeadMs(this.#limits));
    const turns = this.#turns.toSorted((a, b) => a.endTime - b.endTime);
    return turns.findLast((turn) => holdsReply(turn, reply)) ?? turns.at(-1);
  }

  turnsBeside(turn: Turn): Turn[] {
    return this.#turns.filter((other) => other !== turn);
  }

  #close(now: number): Turn[] {
    const turns = this.#assembler.closeDue(now).map(({ turn }) => turn);
    this.#turns.push(...turns);
    return turns;
  }
}
