// Prints the weights of claims_supported, from the fitted half of each set: node bench/free/fit-claims.ts FOLDER
import { analyse } from '../../src/evaluate/checks/claims/analysis.ts';
import { comparedIn, wordFeatures } from '../../src/evaluate/checks/claims/score.ts';
import { readAnswers } from './labelled.ts';
import { failing, fitLogistic } from './logistic.ts';

const answers = readAnswers(process.argv[2]!).flatMap(({ isFitted, turn, set, isBad }) => {
  const analysis = analyse(turn);
  return isFitted && 'claims' in analysis ? [{ analysis, set, isBad, ...wordFeatures(comparedIn(analysis)) }] : [];
});

function print(name: string, part: 'amount' | 'share', isShort: boolean, goodFailed: number): void {
  const fitted = answers.filter(({ set }) => (set === 'chat') === isShort);
  const weights = fitLogistic(fitted.map((answer) => ({ features: answer[part], isBad: answer.isBad })));
  const good = answers.filter(({ isBad, set }) => !isBad && set !== 'chat').map((answer) => answer[part]);
  console.log(name, failing(goodFailed, weights, good));
}

// Numbers and names fail some good answers too, so the wording is allowed only part of the 7% that is aimed for.
print('BY_AMOUNT', 'amount', false, 0.025);
print('BY_SHARE', 'share', true, 0.01);
