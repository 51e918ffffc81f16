import { z } from 'zod';
import { errored, skipped, type Outcome, type Scale } from '../../model/result.ts';
import { maskSecrets } from '../../privacy/mask.ts';
import { meetsThreshold } from '../definition.ts';
import type { EvaluatorItem } from './define-evaluator.ts';
import type { Exchange } from './line-process.ts';

const MAX_MESSAGE = 300;
const MAX_EXPLANATION = 4000;

const scoreSchema = z.object({
  score: z.union([z.number(), z.boolean()], { error: 'expected a number or a boolean' }),
  explanation: z.string().nullish(),
  details: z.record(z.string(), z.unknown()).nullish(),
});

/** An error's message may quote the turn, and the cause of an error is logged. So the turn's words are taken out. */
function withoutWordsOf(item: EvaluatorItem, message: unknown): string {
  const texts: string[] = [];
  JSON.stringify({ ...item, messages: item.messages.map(({ content }) => content) }, (_key, value: unknown) => {
    if (typeof value === 'string' || typeof value === 'number') texts.push(String(value));
    return value;
  });
  const said = texts.join('\n');
  return maskSecrets(String(message).trim())
    .slice(0, MAX_MESSAGE)
    .replace(/[\p{L}\p{M}\p{N}]+/gu, (word) =>
      /^(?:[a-z]{1,3}|\d\d?)$/.test(word) || !said.includes(word) ? word : '…',
    );
}

export function outcomeOf(exchange: Exchange, item: EvaluatorItem, name: string, scale: Scale): Outcome {
  if ('failure' in exchange) {
    if (exchange.failure === 'timeout') return errored('evaluator_timeout', `${name} ${exchange.problem}.`);
    const lines = exchange.stderr.trim().split('\n');
    const cause = withoutWordsOf(item, lines.findLast((line) => /error|exception|panic/i.test(line)) ?? lines.at(-1));
    return errored('evaluator_failed', `${name} ${exchange.problem}${cause ? `: ${cause}` : '.'}`);
  }
  const { error, skip } = exchange.reply;
  if (error != null) return errored('evaluator_failed', `${name} failed: ${withoutWordsOf(item, error)}`);
  if (typeof skip === 'string') return skipped('not_applicable', skip.slice(0, MAX_MESSAGE));
  const parsed = scoreSchema.safeParse(exchange.reply);
  if (!parsed.success) {
    const { path, message } = parsed.error.issues[0]!;
    return errored('evaluator_failed', `${name} gave no usable ${path.join('.')}: ${message}.`);
  }
  const { explanation, details } = parsed.data;
  const score = typeof parsed.data.score === 'boolean' ? scale[parsed.data.score ? 'max' : 'min'] : parsed.data.score;
  if (score < scale.min || score > scale.max)
    return errored('evaluator_failed', `${name} gave ${score}, outside its scale of ${scale.min} to ${scale.max}.`);
  return {
    status: 'scored',
    score,
    passed: meetsThreshold(score, scale),
    explanation: maskSecrets(explanation ?? `${name} gave ${score}.`).slice(0, MAX_EXPLANATION),
    ...(details && { details }),
  };
}
