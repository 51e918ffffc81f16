import type { Scale } from '../../model/result.ts';
import { meetsThreshold } from '../definition.ts';
import { numberOf } from './question.ts';
import type { TemplatedJudge } from './templated.ts';

const MOST_LISTED_SCORES = 11;

/** How to ask for a score on `scale`, and how to read it. Azure's schemas allow `enum`, but no numeric bounds. */
export function resultOn(scale: Scale): Pick<TemplatedJudge, 'result' | 'read'> {
  const { type, min, max } = scale;
  const listed = max - min < MOST_LISTED_SCORES && Array.from({ length: max - min + 1 }, (_, index) => min + index);
  const results = {
    boolean: { schema: { type: 'boolean' }, description: 'true or false' },
    ordinal: {
      schema: { type: 'integer', ...(listed && { enum: listed }) },
      description: `an integer from ${min} to ${max}`,
    },
    continuous: { schema: { type: 'number' }, description: `a number from ${min} to ${max}` },
  };
  return {
    result: results[type],
    read(result) {
      const truth = type === 'boolean' ? ['false', 'true'].indexOf(String(result).toLowerCase()) : -1;
      const score = truth >= 0 ? truth : numberOf(result);
      const isValid = score >= min && score <= max && (type === 'continuous' || Number.isInteger(score));
      return isValid ? { score, passed: meetsThreshold(score, scale) } : undefined;
    },
  };
}
