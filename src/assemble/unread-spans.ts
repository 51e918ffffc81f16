import type { ClosedTurn, Records } from './assembler.ts';
import { mappingFor, type Mapping } from './dialects/mapped.ts';
import { adviceOnUnread, keysWithText } from './dialects/unread.ts';

const MAX_NOTES = 5;

/** Finds the spans with text in saved traces that gave no turn, and the mappings that matched no span. */
export class UnreadSpans {
  readonly #unused: Set<Mapping>;
  /** For each trace, the keys with text by the name of their span. */
  readonly #keys = new Map<string, Map<string, string[]>>();

  constructor(mappings: Mapping[]) {
    this.#unused = new Set(mappings);
  }

  add({ spans = [] }: Records): void {
    for (const span of spans) {
      for (const mapping of this.#unused) if (mappingFor(span, [mapping])) this.#unused.delete(mapping);
      const byName = this.#keys.get(span.traceId) ?? new Map<string, string[]>();
      const keys = byName.size < MAX_NOTES && !byName.has(span.name) ? keysWithText(span) : [];
      if (keys.length > 0) this.#keys.set(span.traceId, byName.set(span.name, keys));
    }
  }

  notes(closed: ClosedTurn[]): string[] {
    for (const { turn } of closed) this.#keys.delete(turn.traceId);
    const byName = new Map([...this.#keys.values()].flatMap((spans) => [...spans]));
    return [
      ...[...byName]
        .slice(0, MAX_NOTES)
        .map(([name, keys]) => `The span ${JSON.stringify(name)} made no turn. ${adviceOnUnread(keys)}`),
      ...[...this.#unused].map(({ span }) => `No span matches the mapping for ${JSON.stringify(span)}.`),
    ];
  }
}
