import { expect } from 'vitest';
import { evaluate, type EvaluateOptions, type EvaluatorChoice } from './library/evaluate.ts';

declare module 'vitest' {
  interface Matchers {
    /** Passes where every evaluator scores the row and passes it. With `.not`, where some evaluator fails it. */
    toPassEvals(evaluators: EvaluatorChoice[], options?: EvaluateOptions): Promise<void>;
  }
}

const HEADLINES = {
  passed: 'Expected the row to fail, but it passed:',
  failed: 'The row failed:',
  errored: 'The row could not be scored:',
  skipped: 'The row lacks what an evaluator needs:',
};

expect.extend({
  async toPassEvals(row: object, evaluators: EvaluatorChoice[], options?: EvaluateOptions) {
    const { status, summary } = await evaluate(row, evaluators, options);
    // A row that was not scored satisfies neither the matcher nor its negation.
    const pass = this.isNot ? status !== 'failed' : status === 'passed';
    return { pass, message: () => `${HEADLINES[status]}\n${summary}` };
  },
});
