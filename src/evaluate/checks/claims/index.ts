import { z } from 'zod';
import { skipped, type Outcome } from '../../../model/result.ts';
import type { Turn } from '../../../model/turn.ts';
import type { CodeEvaluator } from '../../definition.ts';
import { ZERO_TO_ONE } from '../../scales.ts';
import { OTHER_LANGUAGE } from '../languages.ts';
import { analyse, NO_CLAIMS, type Analysis } from './analysis.ts';
import { secondOpinion, sentencesInDoubt } from './entailment.ts';
import { comparedIn, scoreOf } from './score.ts';
import type { Specific } from './specifics.ts';

const NOTHING_TO_LOOK_UP = skipped(
  'not_applicable',
  'The sources are data, not sentences, and the answer has no number or link to look up in them.',
);

// The judge's sampler and each eval read the same turn.
const analyses = new WeakMap<Turn, Analysis | Outcome>();

function analysisOf(turn: Turn): Analysis | Outcome {
  if (!analyses.has(turn)) analyses.set(turn, analyse(turn));
  return analyses.get(turn)!;
}

/** A name that is right is often just the user's own word said back, which does not earn a pass. */
function isEvidence({ kind, isSupported }: Specific): boolean {
  return kind !== 'name' || !isSupported;
}

function byWords(analysis: Analysis, threshold: number): Outcome {
  const { claims, limit } = analysis;
  if (comparedIn(analysis).length === 0 && !claims.some(({ specifics }) => specifics.some(isEvidence)))
    return limit === 'language' ? OTHER_LANGUAGE : limit === 'data' ? NOTHING_TO_LOOK_UP : NO_CLAIMS;
  const scored = scoreOf(analysis, threshold);
  // A wrong number is wrong in any language, but right numbers say little about the sentences around them.
  return scored.passed && limit === 'language' ? OTHER_LANGUAGE : scored;
}

export const claimsSupported: CodeEvaluator = {
  name: 'claims_supported',
  version: '1',
  summary: "The answer's sentences, numbers, names and links have support in the turn's sources.",
  inputs: { required: ['response'], optional: ['context', 'tool_calls', 'query'] },
  levels: ['turn', 'operation'],
  scale: ZERO_TO_ONE,
  parameters: z.strictObject({}),
  prepare:
    (_parameters, threshold = ZERO_TO_ONE.threshold) =>
    (turn) => {
      const analysis = analysisOf(turn);
      return 'status' in analysis ? analysis : byWords(analysis, threshold);
    },
  withModel: {
    task: 'entailment',
    prepare: (_parameters, threshold = ZERO_TO_ONE.threshold, models, model) => ({
      start(turn) {
        const analysis = analysisOf(turn);
        if ('status' in analysis) return analysis;
        return sentencesInDoubt(analysis).length > 0 ? null : byWords(analysis, threshold);
      },
      async finish(turn) {
        const analysis = analysisOf(turn) as Analysis;
        const opinion = await secondOpinion(
          analysis,
          sentencesInDoubt(analysis),
          async (pairs) => (await models.entail(model, pairs)).value,
        );
        return analysis.limit && opinion.contradicted.length === 0
          ? byWords(analysis, threshold)
          : scoreOf(analysis, threshold, opinion);
      },
    }),
  },
};
