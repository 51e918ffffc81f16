import { z } from 'zod';
import type { Entailment } from '../../../local-models/host.ts';
import { skipped, type Outcome } from '../../../model/result.ts';
import type { Turn } from '../../../model/turn.ts';
import type { CodeEvaluator } from '../../definition.ts';
import { ZERO_TO_ONE } from '../../scales.ts';
import { OTHER_LANGUAGE } from '../languages.ts';
import { analyse, NO_CLAIMS, type Analysis } from './analysis.ts';
import { secondOpinion, sentencesInDoubt, verdictsOn, type Verdict } from './entailment.ts';
import { comparedIn, riskOf } from './risk.ts';
import { scoreOf } from './score.ts';
import type { Specific } from './specifics.ts';

const NOT_IN_DATA = skipped(
  'missing_input',
  'The sources are data, and the answer has neither their words nor a number or link to look up in them.',
);
const TOO_SHORT = skipped('missing_input', 'The answer states something in too few words to look up.');
/** Against data, a sentence is borne out by its wording only if at most this share of its words is new. */
const MOST_NEW_ON_DATA = 1 / 3;

// Caches the analysis, because the judge's sampler and each eval read the same turn.
const analyses = new WeakMap<Turn, Analysis | Outcome>();

function analysisOf(turn: Turn): Analysis | Outcome {
  if (!analyses.has(turn)) analyses.set(turn, analyse(turn));
  return analyses.get(turn)!;
}

/** A right name, or a number from the question, may just be the user's own word said back. That earns no pass. */
function hasEvidence({ answer, claims }: Analysis, { query }: Turn): boolean {
  const isEvidence = ({ kind, isSupported, start, end }: Specific): boolean =>
    !isSupported || (kind !== 'name' && !query?.includes(answer.slice(start, end)));
  return claims.some(({ specifics }) => specifics.some(isEvidence));
}

/** An answer may put a record into words of its own. So its wording can pass against data, but cannot fail. */
function isInWordsOfData({ claims }: Analysis): boolean {
  const statements = claims.filter(({ isStatement }) => isStatement);
  const isClose = statements.every(({ words, newWords }) => newWords <= words * MOST_NEW_ON_DATA);
  return statements.length > 0 && isClose && riskOf(statements) <= 0;
}

/** Only an answer without a claim is out of scope. A claim that could not be checked counts against coverage. */
function byWords(analysis: Analysis, turn: Turn, threshold: number): Outcome {
  const { claims, limit } = analysis;
  if (comparedIn(analysis).length > 0 || hasEvidence(analysis, turn)) {
    const scored = scoreOf(analysis, threshold);
    // A wrong number is wrong in any language, but right numbers say little about the sentences around them.
    return scored.status === 'scored' && scored.passed && limit === 'language' ? OTHER_LANGUAGE : scored;
  }
  if (!claims.some(({ isClaim }) => isClaim)) return NO_CLAIMS;
  if (limit !== 'data') return limit ? OTHER_LANGUAGE : TOO_SHORT;
  const whole = analysis.isSpecificsOnly ? (analyse(turn, true) as Analysis) : analysis;
  return isInWordsOfData(whole) ? scoreOf({ ...whole, limit: undefined }, threshold) : NOT_IN_DATA;
}

/** Where wording cannot be compared, the model decides only if it contradicts a claim or bears out every one. */
function withVerdicts(analysis: Analysis, turn: Turn, threshold: number, verdicts: Verdict[]): Outcome {
  const opinion = secondOpinion(analysis, verdicts);
  const { entailed, contradicted } = opinion;
  const isBorneOut =
    entailed.length > 0 && analysis.claims.every((claim) => !claim.isClaim || entailed.includes(claim));
  return comparedIn(analysis).length > 0 || contradicted.length > 0 || isBorneOut
    ? scoreOf(analysis, threshold, opinion)
    : byWords(analysis, turn, threshold);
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
      return 'status' in analysis ? analysis : byWords(analysis, turn, threshold);
    },
  withModel: {
    task: 'entailment',
    prepare: (_parameters, threshold = ZERO_TO_ONE.threshold, models, model) => ({
      start(turn) {
        const analysis = analysisOf(turn);
        if ('status' in analysis) return analysis;
        return sentencesInDoubt(analysis).length > 0 ? null : withVerdicts(analysis, turn, threshold, []);
      },
      async finish(turn) {
        const analysis = analysisOf(turn) as Analysis;
        const entail = async (pairs: [string, string][]): Promise<Entailment[]> =>
          (await models.entail(model, pairs)).value;
        return withVerdicts(analysis, turn, threshold, await verdictsOn(analysis, sentencesInDoubt(analysis), entail));
      },
    }),
  },
};
