import type { Turn } from '../model/turn.ts';
import { counter } from '../telemetry/metrics.ts';
import { warnAboutSetup } from '../telemetry/setup-warnings.ts';

const turnsWithoutId = counter(
  'turns_without_conversation_id',
  'Turns that a conversation eval scored alone, because they name no conversation.',
  ['eval'],
);

/** Each such turn is scored, and paid for, as a whole conversation. */
export function noteMissingConversationId(evalName: string, { serviceName, traceId }: Turn): void {
  turnsWithoutId.inc({ eval: evalName });
  const message =
    `The conversation eval "${evalName}" meets turns without a conversation id, and scores each as a conversation of ` +
    'its own. Set gen_ai.conversation.id on any span of the request.';
  warnAboutSetup({ cause: 'no_conversation_id', subject: evalName, message }, { serviceName, traceId });
}
