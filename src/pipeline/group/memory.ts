import type { PastTurn } from '../../assemble/trace.ts';

/** Spans whose turn has all of its results. */
export interface Finished {
  key: string;
  spanIds: string[];
  /** What it takes to know a call that trails the turn. It holds no text. */
  past?: PastTurn;
}

/** What one write to a journal says. */
export interface Note<State> {
  /** How far its writer had read, as a time of the log. Everything that it names had arrived by then. */
  at: number;
  results: [traceId: string, resultId: string][];
  finished: Finished[];
  state?: State | undefined;
}

/** Ids are joined into strings, which take a fraction of the memory of sets. */
interface Known {
  at: number;
  resultIds: string;
  spanIds: string;
  /** In JSON. */
  turns: string;
}

/** What a journal's recent notes say, by trace. */
export class Memory {
  /** The longest unchanged comes first. */
  readonly #known = new Map<string, Known>();
  #horizon = 0;

  learn({ at, results, finished }: Note<unknown>): void {
    if (at < this.#horizon) return;
    for (const [traceId, id] of results) this.#touch(traceId, at).resultIds += `${id},`;
    for (const { key, spanIds, past } of finished) {
      const known = this.#touch(key, at);
      known.spanIds += `${spanIds.join()},`;
      if (past) known.turns += `${JSON.stringify(past)},`;
    }
  }

  hasResult(traceId: string, id: string): boolean {
    return this.#known.get(traceId)?.resultIds.includes(id) ?? false;
  }

  finishedSpans(key: string): Set<string> | undefined {
    const spanIds = this.#known.get(key)?.spanIds;
    return spanIds ? new Set(spanIds.slice(0, -1).split(',')) : undefined;
  }

  finishedTurns(key: string): PastTurn[] {
    return JSON.parse(`[${this.#known.get(key)?.turns.slice(0, -1) ?? ''}]`);
  }

  forgetBefore(time: number): void {
    this.#horizon = Math.max(this.#horizon, time);
    for (const [key, { at }] of this.#known) {
      if (at >= time) return;
      this.#known.delete(key);
    }
  }

  #touch(key: string, at: number): Known {
    const known = this.#known.get(key) ?? { at, resultIds: '', spanIds: '', turns: '' };
    known.at = Math.max(known.at, at);
    this.#known.delete(key);
    this.#known.set(key, known);
    return known;
  }
}
