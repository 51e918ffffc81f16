import type { Attributes } from '../../model/attributes.ts';
import type { Turn } from '../../model/turn.ts';
import { objectIn } from '../messages/values.ts';

function countOf(value: unknown): number | undefined {
  const count = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof count === 'number' && Number.isSafeInteger(count) && count >= 0 ? count : undefined;
}

/** The tokens that a span reports, in any dialect. */
export function usageIn(attributes: Attributes): Turn['usage'] {
  const listed = attributes['langfuse.observation.usage_details'] ?? attributes['mlflow.chat.tokenUsage'];
  const details = listed === undefined ? undefined : objectIn(listed);
  const input = countOf(
    attributes['gen_ai.usage.input_tokens'] ??
      attributes['gen_ai.usage.prompt_tokens'] ??
      attributes['llm.token_count.prompt'] ??
      attributes['ai.usage.inputTokens'] ??
      attributes['ai.usage.promptTokens'] ??
      details?.input ??
      details?.input_tokens ??
      details?.prompt_tokens,
  );
  const output = countOf(
    attributes['gen_ai.usage.output_tokens'] ??
      attributes['gen_ai.usage.completion_tokens'] ??
      attributes['llm.token_count.completion'] ??
      attributes['ai.usage.outputTokens'] ??
      attributes['ai.usage.completionTokens'] ??
      details?.output ??
      details?.output_tokens ??
      details?.completion_tokens,
  );
  return (input ?? output) === undefined ? undefined : { inputTokens: input ?? 0, outputTokens: output ?? 0 };
}
