import type { Term } from './terms.ts';

export interface Asked {
  terms: Term[];
  /** Who asked: the user where that is known, else the conversation. */
  asker: string;
}

/** Names are shown in alerts and outlive deletions, so a word must come from this many different askers. */
export const FEWEST_ASKERS = 5;
const FEWEST_SHARE = 0.15;
const NAME_WORDS = 3;

interface Usage {
  askers: Set<string>;
  messages: number;
  /** The sum of its places in the messages, each from 0 to 1. */
  places: number;
  forms: Map<string, Set<string>>;
}

export function usageOf(messages: Asked[]): Map<number, Usage> {
  const usages = new Map<number, Usage>();
  for (const { terms, asker } of messages) {
    const seen = new Set<number>();
    for (const [index, { key, word }] of terms.entries()) {
      if (seen.has(key)) continue;
      seen.add(key);
      const usage = usages.get(key) ?? { askers: new Set(), messages: 0, places: 0, forms: new Map() };
      usages.set(key, usage);
      usage.askers.add(asker);
      usage.messages++;
      usage.places += index / terms.length;
      usage.forms.set(word, (usage.forms.get(word) ?? new Set<string>()).add(asker));
    }
  }
  return usages;
}

/**
 * The few words that are common in a topic and rare outside it, in the order in which people use them.
 * Null where no word is shared widely enough.
 */
export function nameOf(members: Asked[], everywhere: Map<number, Usage>): string | null {
  const words = [...usageOf(members)].flatMap(([key, { messages, places, forms }]) => {
    const [word, askers] = [...forms].reduce((best, form) => (form[1].size > best[1].size ? form : best));
    if (askers.size < FEWEST_ASKERS || messages < FEWEST_SHARE * members.length) return [];
    const score = (messages / members.length) * Math.sqrt(messages / everywhere.get(key)!.messages);
    return [{ word, score, place: places / messages }];
  });
  const best = words.sort((a, b) => b.score - a.score).slice(0, NAME_WORDS);
  return best.length === 0
    ? null
    : best
        .sort((a, b) => a.place - b.place)
        .map(({ word }) => word)
        .join(' ');
}
