/** What one write to a journal says. */
export interface Note<State> {
  /** How far its writer had read, as a time of the log. Everything that it names had arrived by then. */
  at: number;
  results: [traceId: string, resultId: string][];
  /** Spans whose turn has all of its results in this note or an earlier one. */
  finished: [key: string, spanIds: string[]][];
  state?: State | undefined;
}

/** Ids are joined into strings, which take a fraction of the memory of sets. */
interface Known {
  at: number;
  resultIds: string;
  spanIds: string;
}

/** What a journal's recent notes say, by trace. */
export class Memory {
  /** The longest unchanged comes first. */
  readonly #known = new Map<string, Known>();
  #horizon = 0;

  learn({ at, results, finished }: Note<unknown>): void {
    if (at < this.#horizon) return;
    for (const [traceId, id] of results) this.#touch(traceId, at).resultIds += `${id},`;
    for (const [key, spanIds] of finished) this.#touch(key, at).spanIds += `${spanIds.join()},`;
  }

  hasResult(traceId: string, id: string): boolean {
    return this.#known.get(traceId)?.resultIds.includes(id) ?? false;
  }

  finishedSpans(key: string): Set<string> | undefined {
    const spanIds = this.#known.get(key)?.spanIds;
    return spanIds ? new Set(spanIds.slice(0, -1).split(',')) : undefined;
  }

  forgetBefore(time: number): void {
    this.#horizon = Math.max(this.#horizon, time);
    for (const [key, { at }] of this.#known) {
      if (at >= time) return;
      this.#known.delete(key);
    }
  }

  #touch(key: string, at: number): Known {
    const known = this.#known.get(key) ?? { at, resultIds: '', spanIds: '' };
    known.at = Math.max(known.at, at);
    this.#known.delete(key);
    this.#known.set(key, known);
    return known;
  }
}
