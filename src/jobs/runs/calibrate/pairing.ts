import { didYouMean } from '../../../config/issues.ts';
import type { Config } from '../../../config/load.ts';
import type { EvaluatorReference } from '../../../config/sections/eval.ts';
import { findBuiltin } from '../../../evaluate/catalogue.ts';
import { UserError } from '../../../model/errors.ts';
import { bareName, resultName } from '../../../model/evaluator-name.ts';
import { labelName } from './labels.ts';

export interface Pairing {
  reference: EvaluatorReference;
  /** The name after `human.`. */
  label: string;
}

/** An eval's own use of the evaluator comes first, so that what is measured has the threshold and model in production. */
async function findReference(
  name: string,
  used: EvaluatorReference[],
  config: Config,
): Promise<EvaluatorReference | undefined> {
  const isNamed = (candidate: string): boolean => labelName(candidate) === labelName(name);
  const configured =
    used.find((reference) => isNamed(resultName(reference))) ?? used.find(({ evaluator }) => isNamed(evaluator));
  if (configured) return configured;
  const bare = bareName(name);
  const evaluator =
    config.evaluators.find((entry) => isNamed(entry.name))?.name ?? ((await findBuiltin(bare)) && `builtin.${bare}`);
  return evaluator ? { evaluator, initialization_parameters: {} } : undefined;
}

function labelFor(name: string, given: string | undefined, labels: string[]): string {
  const wanted = labelName(given ?? name).replace(/^human\./, '');
  if (labels.includes(wanted)) return wanted;
  if (given === undefined && labels.length === 1) return labels[0]!;
  const problem = `No row has human.${wanted}. The labels are: ${labels.join(', ')}.`;
  throw new UserError('usage', problem, `Name the label to compare with, as in --evaluator ${name}=${labels[0]}`);
}

/** `requested` entries are `EVALUATOR` or `EVALUATOR=LABEL`. Without any, each label gets the evaluator of its name. */
export async function pairEvaluators(
  labels: string[],
  config: Config,
  requested: string[],
  evalName: string | undefined,
): Promise<Pairing[]> {
  const evals = config.evals.filter(({ name }) => name === (evalName ?? name));
  if (evalName !== undefined && evals.length === 0) {
    const names = config.evals.map(({ name }) => name);
    throw new UserError('not_found', `There is no eval named "${evalName}".${didYouMean(evalName, names)}`);
  }
  const used = evals.flatMap(({ evaluators }) => evaluators);
  const pairings: Pairing[] = [];
  for (const entry of requested) {
    const [name = '', label] = entry.split('=');
    // An unknown name is passed on, to be refused with the nearest known one.
    const reference = (await findReference(name, used, config)) ?? { evaluator: name, initialization_parameters: {} };
    pairings.push({ reference, label: labelFor(resultName(reference), label, labels) });
  }
  for (const label of requested.length === 0 ? labels : []) {
    const reference = await findReference(label, used, config);
    if (reference) pairings.push({ reference, label });
  }
  if (pairings.length > 0) return pairings;
  const problem = `No evaluator has the name of a label (${labels.join(', ')}).`;
  throw new UserError('usage', problem, `Pair one with a label, as in --evaluator relevance=${labels[0]}`);
}
