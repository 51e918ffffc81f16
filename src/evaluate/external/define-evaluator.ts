import type { JsonObject } from '../../model/json.ts';
import type { Scale } from '../../model/result.ts';
import type { ToolCall, ToolDefinition } from '../../model/turn.ts';

/** A turn as custom code sees it. A dataset's other columns, and mapped fields, are there under their own names. */
export interface EvaluatorItem {
  system: string | null;
  query: string | null;
  /** Null only for an evaluator whose `inputs` leave it out. */
  response: string | null;
  context: string[];
  tool_calls: ToolCall[];
  tool_definitions: ToolDefinition[];
  /** The whole conversation up to and including the answer, as `{ role, content }`. */
  messages: JsonObject[];
  service_name: string;
  agent_name: string | null;
  [column: string]: unknown;
}

export type EvaluatorAnswer =
  | number
  | boolean
  | { score: number | boolean; explanation?: string; details?: JsonObject }
  /** Why this turn cannot be scored. */
  | { skip: string };

export interface CustomEvaluator<Parameters = JsonObject, Input extends string = string> {
  summary?: string;
  /** By default a hash of the module's file. */
  version?: string;
  /** The fields without which a turn is skipped. By default `response`. */
  inputs?: Input[];
  /** By default 0 to 1, where higher is better and 0.5 passes. */
  scale?: Partial<Scale>;
  /** `parameters` are the eval's `initialization_parameters`. */
  evaluate(
    item: EvaluatorItem & { [Field in Input]: NonNullable<EvaluatorItem[Field]> },
    parameters: Parameters,
  ): EvaluatorAnswer | Promise<EvaluatorAnswer>;
}

/** Types a module's evaluator, which is then its default export. */
export function defineEvaluator<Parameters = JsonObject, Input extends string = 'response'>(
  evaluator: CustomEvaluator<Parameters, Input>,
): CustomEvaluator<Parameters, Input> {
  return evaluator;
}
