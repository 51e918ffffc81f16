// Finds "your order has been cancelled" from an agent that has only looked things up.
import type { Turn } from '../../../model/turn.ts';
import { hasFailed, onlyReads } from '../tool-calls.ts';

const DONE =
  /\b(?:ha(?:s|ve) (?:now |just )?been|I(?: have|['’]ve)) (?:now |just |successfully |gone ahead and )?(cancel|refund|book|rebook|reschedul|updat|chang|delet|remov|issu|submitt|process|escalat|transferr|upgrad)l?ed\b/;
const NOT_YET = /\b(?:once|if|when|after|until|unless|whether|before)\b/i;

/** Whether the agent has tools, and has used none that changes anything, in this turn or before it. */
export function hasOnlyLooked({ toolCalls, toolDefinitions, history }: Turn): boolean {
  if (toolCalls.length + toolDefinitions.length === 0) return false;
  return (
    toolCalls.every((call) => onlyReads(call.name) || hasFailed(call)) &&
    history.every(({ parts }) => parts.every((part) => part.type !== 'tool_call' || onlyReads(part.name)))
  );
}

export function isConditional(sentence: string): boolean {
  return NOT_YET.test(sentence);
}

/** The stem of the action that `sentence` says was carried out, if any. */
export function actionReportedIn(sentence: string): string | undefined {
  return isConditional(sentence) ? undefined : DONE.exec(sentence)?.[1];
}
