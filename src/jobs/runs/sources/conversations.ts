import { hash } from 'node:crypto';
import { joinTurns } from '../../../model/conversation.ts';
import type { Turn } from '../../../model/turn.ts';
import { ConversationHolder, conversationKey } from '../../../pipeline/conversation-rule.ts';
import type { ReceivedTurn } from '../../../store/results/batch.ts';
import type { ConversationStarts } from '../run.ts';
import type { SourceContext } from './context.ts';

/** A hash, since it is stored with a run, and a conversation id can be a phone number. */
export function conversationOf({ serviceName, conversationId }: Turn): string {
  return hash('sha256', conversationKey({ evalName: '', serviceName, conversationId }), 'base64url').slice(0, 16);
}

/** Cuts each group of turns that share an id into conversations, by the rule that live scoring follows. */
export function joinConversations(groups: Iterable<ReceivedTurn[]>, context: SourceContext): Turn[] {
  const { config, window } = context;
  const joined: Turn[] = [];
  const open: ConversationStarts = {};
  let lacksId = false;
  for (const group of groups) {
    const { turn: first } = group[0]!;
    lacksId ||= first.conversationId === null;
    const holder = new ConversationHolder<ReceivedTurn>(config.conversations);
    // Saved files and history do not say when a turn was received, so the app's clock stands in.
    for (const { turn, receivedAt } of group) holder.add('', { turn, receivedAt: receivedAt || turn.endTime });
    const until = window?.leavesOpen && first.conversationId !== null ? window.to : Infinity;
    for (const turns of holder.takeDue(until)) joined.push(joinTurns(turns.map(({ turn }) => turn)));
    const [rest] = holder.takeDue(Infinity);
    if (rest) open[conversationOf(first)] = rest[0]!.receivedAt;
  }
  if (lacksId) {
    context.note(
      'Some turns have no conversation id, so each is scored as a conversation of its own. ' +
        'Set gen_ai.conversation.id on any span of the request.',
    );
  }
  if (Object.keys(open).length > 0) context.leaveOpen?.(open);
  return joined;
}
