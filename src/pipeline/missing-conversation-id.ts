import type { Turn } from '../model/turn.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';

export const turnsWithoutConversationId = counter(
  'turns_without_conversation_id',
  'Turns that a conversation eval scored alone, because they name no conversation.',
  ['eval'],
);

/** Each such turn is scored, and paid for, as a whole conversation. */
export function noteMissingConversationId(evalName: string, { serviceName, traceId }: Turn): void {
  turnsWithoutConversationId.inc({ eval: evalName });
  warnOccasionally(
    `no-conversation-id-${evalName}`,
    { eval: evalName, serviceName, traceId },
    `The conversation eval "${evalName}" met a turn without a conversation id, and scores each such turn as a conversation of its own. Set gen_ai.conversation.id on any span of the request`,
  );
}
