import { formatScore } from '../../model/format.ts';
import type { JsonObject } from '../../model/json.ts';
import { skipped, type Outcome } from '../../model/result.ts';
import { LONGEST_ALIGNED } from './overlap.ts';

export const TOO_LONG = skipped(
  'too_large',
  `The two texts are too long to align: the limit is ${LONGEST_ALIGNED} by ${LONGEST_ALIGNED} words for ROUGE-L, or characters for fuzzy_match. The other metrics have none.`,
);

export function measured(label: string, score: number, threshold: number, details?: JsonObject): Outcome {
  const passed = score >= threshold;
  const explanation = `${label} is ${formatScore(score)}, which is ${passed ? 'at least' : 'below'} ${threshold}.`;
  return { status: 'scored', score, passed, explanation, ...(details && { details }) };
}
