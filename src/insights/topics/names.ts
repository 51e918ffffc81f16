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
  messages: number;
  /** The sum of its places in the messages, each from 0 to 1. */
  places: number;
  /** The last message that it was counted for. */
  countedFor: Asked;
}

/** By word. A word counts once in a message. */
export function usageOf(messages: Asked[]): Map<number, Usage> {
  const usages = new Map<number, Usage>();
  for (const message of messages) {
    message.terms.forEach(({ key }, index, { length }) => {
      const usage = usages.get(key);
      if (!usage) usages.set(key, { messages: 1, places: index / length, countedFor: message });
      else if (usage.countedFor !== message) {
        usage.messages++;
        usage.places += index / length;
        usage.countedFor = message;
      }
    });
  }
  return usages;
}

/** The form of a word that the most people used, unless too few did. */
function usualForm(key: number, members: Asked[]): string | undefined {
  const askersOf = new Map<string, Set<string>>();
  for (const { terms, asker } of members) {
    const word = terms.find((term) => term.key === key)?.word;
    if (word !== undefined) askersOf.set(word, (askersOf.get(word) ?? new Set<string>()).add(asker));
  }
  const [word, askers] = [...askersOf].reduce((best, form) => (form[1].size > best[1].size ? form : best));
  return askers.size < FEWEST_ASKERS ? undefined : word;
}

/**
 * The few words that are common in a topic and rare outside it, in the order in which people use them.
 * Null where no word is shared widely enough.
 */
export function nameOf(members: Asked[], everywhere: Map<number, Usage>): string | null {
  const candidates = [...usageOf(members)]
    .filter(([, { messages }]) => messages >= Math.max(FEWEST_ASKERS, FEWEST_SHARE * members.length))
    .map(([key, { messages, places }]) => ({
      key,
      score: (messages / members.length) * Math.sqrt(messages / everywhere.get(key)!.messages),
      place: places / messages,
    }));
  const best = candidates
    .sort((a, b) => b.score - a.score)
    .values()
    .map(({ key, place }) => ({ word: usualForm(key, members), place }))
    .filter(({ word }) => word !== undefined)
    .take(NAME_WORDS)
    .toArray();
  return best.length === 0
    ? null
    : best
        .sort((a, b) => a.place - b.place)
        .map(({ word }) => word)
        .join(' ');
}
