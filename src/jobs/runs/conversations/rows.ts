// Which rows of a run are conversations, and whether the run can hold them.
import type { Config } from '../../../config/load.ts';
import type { EvalDefinition } from '../../../config/sections/eval.ts';
import { parseTemplate } from '../../../evaluate/template.ts';
import { UserError } from '../../../model/errors.ts';
import type { JsonObject } from '../../../model/json.ts';
import { conversationByTurn, readConversation } from '../../../model/row-conversation.ts';
import { rowFromTurn, turnFromRow } from '../../../model/row.ts';
import { checkScript, scriptOf, seedOf } from '../../../model/script.ts';
import { transcriptOf, type Turn } from '../../../model/turn.ts';
import type { Content } from '../../../store/runs/contents.ts';
import type { RunStore } from '../../../store/runs/store.ts';
import { historyCarrierOf, NO_PLACE_FOR_HISTORY, readsOwnConversationId } from '../targets/http.ts';
import { resolveTarget } from '../targets/target.ts';
import type { Step } from './results.ts';
import { simulatorOf } from './simulated-user.ts';

/** The column that holds a conversation with its answers: the one that an evaluator maps, or `conversation`. */
function conversationColumn({ evaluators }: EvalDefinition): string {
  const mapped = evaluators.find(({ data_mapping }) => data_mapping?.conversation)?.data_mapping!.conversation;
  return parseTemplate(mapped ?? '').fields[0] ?? 'conversation';
}

export function mayHoldConversations(definition: EvalDefinition, content: Content | undefined): boolean {
  const { simulation, target } = definition;
  if (content?.holds !== 'rows') return false;
  const { columns } = content;
  return (
    simulation !== undefined ||
    columns.includes('turns') ||
    (!target && columns.includes(conversationColumn(definition)))
  );
}

/** Each turn gets the row with its conversation cut off after that turn, so that a mapping finds the same turn there. */
function answeredTurns(row: JsonObject, column: string): Turn[] | undefined {
  const hasOwnTurn = ['query', 'response', 'messages'].some((name) => name !== column && row[name]);
  const conversation = hasOwnTurn && column === 'conversation' ? undefined : readConversation(row[column]);
  const parts = conversation ? conversationByTurn(conversation) : [];
  if (parts.length < 2) return undefined;
  // The user often has the last word, such as thanks, which leaves no answer to score.
  const closing = parts.at(-1)!.messages.slice(parts.at(-2)!.messages.length);
  if (closing.every(({ role }) => role === 'user')) parts.pop();
  // A reference answer and tool calls beside a conversation describe its last turn.
  const { ground_truth: _reference, tool_calls: _calls, ...shared } = row;
  return parts.map((part, index) =>
    turnFromRow({
      ...(index === parts.length - 1 ? row : shared),
      ...(column === 'messages' ? { messages: undefined, conversation: part } : { [column]: part }),
      ...(!hasOwnTurn && { conversation: part }),
    }),
  );
}

/** The turns of a row that holds several answers already. Undefined for a row of one turn. */
export function storedTurns(row: JsonObject, definition: EvalDefinition): Turn[] | undefined {
  let previous: Turn | undefined;
  const scripted = scriptOf(row)?.map(
    (columns) => (previous = { ...turnFromRow(columns), history: previous ? transcriptOf(previous) : [] }),
  );
  return scripted ?? (definition.target ? undefined : answeredTurns(row, conversationColumn(definition)));
}

export function storedStep(turn: Turn): Step {
  const { tool_calls, context, ground_truth } = rowFromTurn(turn);
  return { turn, shown: { query: turn.query, output_text: turn.response, tool_calls, context, ground_truth } };
}

/** Refuses, before anything is spent, a script or a seed that could not be played. */
export async function checkConversations(
  store: RunStore,
  config: Config,
  definition: EvalDefinition,
  content: Content | undefined,
): Promise<void> {
  const { simulation, target } = definition;
  if (simulation && content?.holds !== 'rows') {
    throw new UserError('invalid_request', 'A simulated user needs seed rows, so its eval cannot run on traces.');
  }
  if (simulation) simulatorOf(config, definition);
  if (!mayHoldConversations(definition, content)) return;
  let hasAny = simulation !== undefined;
  for await (const { position, json } of store.contents.rows(content!.id)) {
    const row: JsonObject = JSON.parse(json);
    try {
      if (simulation) seedOf(row);
      else checkScript(row);
      const script = simulation ? undefined : scriptOf(row);
      hasAny ||= script !== undefined;
      if (target || !script?.some(({ response }) => response === undefined)) continue;
      throw new UserError('invalid_dataset', 'Its `turns` lack answers. Give the eval a `target` to play them to.');
    } catch (error) {
      throw error instanceof UserError ? new UserError(error.code, `Row ${position}: ${error.message}`) : error;
    }
  }
  const resolved = hasAny && target && resolveTarget(config, target);
  if (resolved && 'url' in resolved && !historyCarrierOf(resolved) && !readsOwnConversationId(resolved)) {
    throw new UserError(
      'invalid_config',
      `The target "${resolved.name}" cannot hold a conversation. ${NO_PLACE_FOR_HISTORY}`,
    );
  }
}
