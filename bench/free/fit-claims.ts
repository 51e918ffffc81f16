// Prints the weights of claims_supported, from the fitted half of each set: node bench/free/fit-claims.ts FOLDER
// With TURNMARK_MODELS_DIR set it also prints the model's, which depend on the others as they stand in the source.
import { analyse, type Claim } from '../../src/evaluate/checks/claims/analysis.ts';
import {
  evidenceIn,
  modelFeatures,
  sentencesInDoubt,
  verdictsOn,
} from '../../src/evaluate/checks/claims/entailment.ts';
import {
  amountFeatures,
  comparedIn,
  logOdds,
  riskAddedBy,
  riskOf,
  riskOfAny,
  sentenceFeatures,
  sentenceRisk,
  shareFeatures,
} from '../../src/evaluate/checks/claims/risk.ts';
import type { Entailment } from '../../src/local-models/host.ts';
import { readAnswers } from './labelled.ts';
import { failing, fitLogistic } from './logistic.ts';
import { evaluators } from './support.ts';

const answers = readAnswers(process.argv[2]!).flatMap(({ isFitted, turn, set, isBad, spans = [] }) => {
  const analysis = analyse(turn);
  const isMarked = ({ start, end }: Claim): boolean => spans.some(([from, to]) => from < end && start < to);
  return isFitted && 'claims' in analysis ? { analysis, statements: comparedIn(analysis), set, isBad, isMarked } : [];
});
const [long, chat] = [false, true].map((isChat) => answers.filter(({ set }) => (set === 'chat') === isChat));
const good = long!.filter(({ isBad }) => !isBad).map(({ statements }) => statements);
const print = (name: string, weights: number[]): void =>
  console.log(
    name,
    weights.map((weight) => Number(weight.toFixed(2))),
  );

const bySentence = fitLogistic(
  long!.flatMap(({ statements, isMarked }) =>
    statements.map((claim) => ({ features: sentenceFeatures(claim), isBad: isMarked(claim) })),
  ),
);
const risks = good.map((statements) => riskOfAny(statements.map((claim) => sentenceRisk(claim, bySentence))));
// Numbers and names fail some good answers too, so the wording is allowed only part of the 7% that is aimed for.
print('BY_SENTENCE', failing(0.035, bySentence, risks));

for (const [name, featuresOf, fitted, goodFailed] of [
  ['BY_AMOUNT', amountFeatures, long!, 0.025],
  ['BY_SHARE', shareFeatures, chat!, 0.01],
] as const) {
  const weights = fitLogistic(
    fitted.map(({ statements, isBad }) => ({ features: featuresOf(statements), isBad })),
    0.5,
  );
  print(
    name,
    failing(
      goodFailed,
      weights,
      good.map((statements) => logOdds(weights, featuresOf(statements))),
    ),
  );
}

const model = evaluators.models?.installed('entailment');
if (model) {
  const entail = async (pairs: [string, string][]): Promise<Entailment[]> =>
    (await evaluators.models!.entail(model, pairs)).value;
  const read = await Array.fromAsync(long!, async (answer) => ({
    ...answer,
    verdicts: await verdictsOn(answer.analysis, sentencesInDoubt(answer.analysis), entail),
  }));
  const examples = read.flatMap(({ verdicts, isMarked }) =>
    verdicts.map((verdict) => ({
      features: modelFeatures(verdict),
      isBad: isMarked(verdict.claim),
      offset: sentenceRisk(verdict.claim),
    })),
  );
  // The few unsupported sentences are easily overfitted, hence the large penalty.
  const slopes = fitLogistic(examples, 100).with(0, 0);
  // The bias leaves the average sentence's risk as the words had it.
  const mean = examples.reduce((sum, { features }) => sum + logOdds(slopes, features), 0) / examples.length;
  const weights = slopes.with(0, -mean);
  print('BY_MODEL', weights);
  const withModel = read
    .filter(({ isBad }) => !isBad)
    .map(({ statements, verdicts }) => riskOf(statements) + riskAddedBy(evidenceIn(verdicts, weights), statements));
  const failedByWords = good.filter((statements) => riskOf(statements) > 0).length;
  console.log('MODEL_BIAS', failing((failedByWords + 0.5) / good.length, [0], withModel)[0]!.toFixed(2));
}
await evaluators.close();
