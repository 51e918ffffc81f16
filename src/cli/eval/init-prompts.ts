import { existsSync } from 'node:fs';
import { isCancel, multiselect, select, text } from '@clack/prompts';
import { builtinEvaluators } from '../../evaluate/catalogue.ts';
import { UserError } from '../../model/errors.ts';
import type { InitChoices } from './init.ts';
import { isPath } from './publish.ts';

async function answerTo<Value>(prompt: Promise<Value | symbol>): Promise<Value> {
  const answer = await prompt;
  if (isCancel(answer)) throw new UserError('canceled', 'Nothing was written.');
  return answer as Value;
}

async function askForDataset(): Promise<string | undefined> {
  const answer = await answerTo<string>(
    text({
      message: 'Which dataset? A JSONL, JSON or CSV file, or a registered name',
      placeholder: 'Leave empty to generate one',
      validate: (path = '') => (isPath(path.trim()) && !existsSync(path.trim()) ? 'There is no such file.' : undefined),
    }),
  );
  return answer.trim() || undefined;
}

async function askForEvaluators({ source, evaluationLevel }: InitChoices, initialValues: string[]): Promise<string[]> {
  // Graders need parameters, and traces have no reference answers.
  const usable = (await builtinEvaluators()).filter(
    ({ kind, levels, inputs }) =>
      kind !== 'grader' &&
      levels.includes(evaluationLevel!) &&
      !(source === 'traces' && inputs.required.includes('ground_truth')),
  );
  const options = usable
    .map(({ name, summary }) => ({ value: `builtin.${name}`, label: name, hint: summary }))
    .toSorted((a, b) => Number(initialValues.includes(b.value)) - Number(initialValues.includes(a.value)));
  return answerTo<string[]>(multiselect({ message: 'Which evaluators?', options, initialValues, maxItems: 12 }));
}

/** Asks for whatever the flags have not settled. */
export async function askForChoices(agents: string[], given: InitChoices, defaults: InitChoices): Promise<InitChoices> {
  const choices = { ...given, target: agents[0] };
  if (agents.length > 1) {
    choices.target = await answerTo<string>(
      select({ message: 'Which agent?', options: agents.map((value) => ({ value })) }),
    );
  }
  choices.source ??= await answerTo<'traces' | 'dataset'>(
    select({
      message: `What should the eval of ${choices.target} score?`,
      initialValue: defaults.source!,
      options: [
        { value: 'traces', label: 'Traces', hint: 'what the agent has already done' },
        { value: 'dataset', label: 'A dataset', hint: 'fixed rows, comparable across versions' },
      ],
    }),
  );
  if (choices.source === 'dataset') choices.dataset ??= await askForDataset();
  choices.judgeModel ??= await answerTo<string>(
    text({
      message: 'Which model deployment judges?',
      initialValue: defaults.judgeModel,
      placeholder: 'Leave empty for judge.model',
    }),
  ).then((model) => model.trim() || undefined);
  choices.evaluator ??= await askForEvaluators(choices, defaults.evaluator!);
  return choices;
}
