import type { TurnContent } from '../../api/dashboard-shapes.ts';

export type Message = TurnContent['steps'][0];
export type ToolCall = TurnContent['tool_calls'][0];
export type Step = { role: Message['role']; text: string } | { call: ToolCall };

function keyOf({ id, name, arguments: input }: Omit<ToolCall, 'result' | 'failed'>): string {
  return `${name} ${id ?? JSON.stringify(input)}`;
}

/**
 * Gives a function that turns messages into steps, with each tool call where it was made and beside its result.
 * `unplaced` then gives the `known` calls that no message has mentioned.
 */
export function createPlacer(known: ToolCall[]): { place(messages: Message[]): Step[]; unplaced(): Step[] } {
  const waiting = Map.groupBy(known, keyOf);
  const placed = new Set<ToolCall>();
  return {
    place(messages) {
      const parts = messages.flatMap((message) => message.parts);
      const results = Map.groupBy(
        parts.filter((part) => part.type === 'tool_result'),
        ({ id }) => id,
      );
      return messages.flatMap(({ role, parts: own }) =>
        own.flatMap((part): Step[] => {
          if (part.type === 'text') return [{ role, text: part.text }];
          if (part.type === 'media') return [{ role, text: `[${part.modality}]` }];
          if (part.type === 'tool_result') return [];
          const result = results.get(part.id)?.shift()?.result ?? null;
          const call = waiting.get(keyOf(part))?.shift() ?? { ...part, result, failed: false };
          placed.add(call);
          return [{ call }];
        }),
      );
    },
    unplaced: () => known.filter((call) => !placed.has(call)).map((call) => ({ call })),
  };
}
