import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import { unlessAborted } from '../../model/abort.ts';
import type { Evaluator } from '../evaluator.ts';
import type { LoadedEvaluator } from '../external/load.ts';
import { missingInput } from '../inputs.ts';

/** A module or a subprocess. Its results wait like a judge's, but cost nothing, and it is given any parameter. */
export function ownCodeEvaluator(external: LoadedEvaluator): Evaluator<{ pass_threshold?: number }> {
  return {
    ...external,
    kind: 'grader',
    parameters: z.looseObject({ pass_threshold: numeric(z.number()).optional() }),
    async prepare(parameters, setup) {
      const threshold = setup.threshold ?? parameters.pass_threshold ?? external.scale.threshold;
      return {
        scale: { ...external.scale, threshold },
        judgeModel: null,
        identity: external.identity,
        executor: { name: `code:${external.name}`, concurrency: external.concurrency },
        readsAnyField: true,
        start: missingInput(external.inputs.required),
        finish: (turn, { signal }) => unlessAborted(external.score(turn, parameters, threshold), signal),
      };
    },
  };
}
