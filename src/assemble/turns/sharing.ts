import type { Content } from '../content.ts';
import { append } from './lists.ts';
import type { Placements } from './placement.ts';
import type { Group } from './threads.ts';

/** Gives each span that is not a call to the turn that it shares a wrapper with, or else is nearest to in time. */
export function share(others: Content[], groups: Group[], placements: Placements): Content[] {
  if (groups.length === 0) return others;
  const near = new Map<unknown, { group: Group; start: number }[]>();
  const starts = groups
    .flatMap((group) =>
      group.threads.flatMap(({ calls }) => calls.map((call) => ({ group, call, start: call.content.start }))),
    )
    .sort((a, b) => a.start - b.start);
  for (const entry of starts) {
    const { agent, wrapper, scope } = entry.call.place;
    for (const key of new Set([entry.call.content.node.parent, agent, wrapper, scope]))
      if (key) append(near, key, entry);
  }
  const askers = groups.length > 1 ? new Map<string | null | undefined, typeof starts>() : undefined;
  for (const entry of askers ? starts : []) {
    for (const { parts } of entry.call.reading.output ?? []) {
      for (const part of parts) if (part.type === 'tool_call' && part.id) append(askers!, part.id, entry);
    }
  }
  return others.filter((content) => {
    const { agent, wrapper, scope } = placements.of(content.node);
    const asker = content.kind === 'tool' ? askers?.get(content.reading.tool?.id) : undefined;
    const entries =
      asker ??
      near.get(agent) ??
      near.get(content.node) ??
      near.get(content.node.parent) ??
      near.get(wrapper) ??
      near.get(scope) ??
      (scope.isLocalRoot ? [] : starts);
    if (entries.length === 0) return true;
    // A mapped answer, too, comes after its call, and its span may be around that call.
    const isAnswer = content.claim?.mapping?.response !== undefined;
    let [low, high] = [0, entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (entries[middle]!.start <= (isAnswer ? content.end : content.start)) low = middle + 1;
      else high = middle;
    }
    // A tool runs after the call that asked for it; documents are fetched before the call that reads them.
    const entry =
      content.kind === 'tool' || isAnswer ? (entries[low - 1] ?? entries[0]) : (entries[low] ?? entries.at(-1));
    entry!.group.others.push(content);
    return false;
  });
}
