export { createClient, type Client, type FoundryEvaluator, type ScheduleInput } from './api/client.ts';
export type { Evaluation } from './api/evaluate.ts';
export type { Run, RunItem } from './api/evals-shapes.ts';
export type { Estimate, Schedule } from './api/schedules.ts';
export type { Status } from './api/status.ts';
export {
  defineEvaluator,
  type CustomEvaluator,
  type EvaluatorAnswer,
  type EvaluatorItem,
} from './evaluate/external/define-evaluator.ts';
export { evaluate, type EvaluateOptions, type EvaluatorChoice } from './library/evaluate.ts';
export { UserError as TurnmarkError } from './model/errors.ts';
export type { Criterion, ErrorCause, Outcome, Result, Scale, SkipReason, Usage, Verdict } from './model/result.ts';
export type { Level, Message, Part, ToolCall, ToolDefinition, Turn } from './model/turn.ts';
