import { UserError } from '../model/errors.ts';
import { errored } from '../model/result.ts';
import { CHECKS } from './checks/index.ts';
import type { CodeEvaluator, EvaluatorInfo } from './definition.ts';
import type { Evaluator, EvaluatorKind, PreparedEvaluator, Setup } from './evaluator.ts';
import { missingInput } from './inputs.ts';

/** Foundry's evaluators that Turnmark lacks, with what to use instead. */
export const UNSUPPORTED = new Map([
  ['ifeval', 'It scores one benchmark. For checkable instructions use builtin.regex_match or a module evaluator.'],
  ['bbeh', 'It scores one benchmark. To compare with a reference use builtin.string_check.'],
  ['python_grader', 'Declare the Python program under `evaluators` with `command`, and it runs as a subprocess.'],
]);

/** Undefined where the evaluator has no use for a model, or none is installed for it. */
function modelScoring(
  { withModel }: CodeEvaluator,
  parameters: unknown,
  { threshold, models }: Setup,
): Pick<PreparedEvaluator, 'start' | 'finish' | 'executor' | 'identity'> | undefined {
  const model = withModel && models?.installed(withModel.task);
  const scoring = model && withModel.prepare(parameters, threshold, models!, model);
  if (!scoring) return undefined;
  return {
    identity: model.sha256,
    executor: models!.executor,
    start: (turn) => scoring.start(turn),
    finish: (turn) =>
      scoring.finish(turn).catch((error: unknown) => {
        if (error instanceof UserError) return errored('evaluator_failed', `${error.message} ${error.suggestion}`);
        throw error;
      }),
  };
}

function fromCode(code: CodeEvaluator, kind: EvaluatorKind): Evaluator {
  return {
    ...code,
    kind,
    async prepare(parameters, setup) {
      const { threshold } = setup;
      const scoring = modelScoring(code, parameters, setup) ?? { start: await code.prepare(parameters, threshold) };
      const resolved = code.resolve?.(parameters);
      const missing = missingInput(code.inputs.required);
      return {
        ...scoring,
        scale: { ...code.scale, threshold: resolved?.threshold ?? threshold ?? code.scale.threshold },
        judgeModel: null,
        reads: resolved?.reads,
        seesUnscorableTurns: code.seesUnscorableTurns,
        start: (turn) => (turn.skip ? null : missing(turn)) ?? scoring.start(turn),
      };
    },
  };
}

type Shelf = Map<string, () => Evaluator>;

function shelfOf(evaluators: CodeEvaluator[], kind: EvaluatorKind): Shelf {
  return new Map(evaluators.map((code) => [code.name, () => fromCode(code, kind)]));
}

/**
 * Each group of evaluators is loaded only if the earlier ones lack the name, so the default checks load nothing else.
 */
const SHELVES: (() => Promise<Shelf>)[] = [
  async () => shelfOf(CHECKS, 'check'),
  async () => {
    const { rubricNames } = await import('./judge/rubric.ts');
    const { rubricEvaluator } = await import('./judge/rubric-evaluator.ts');
    const { withContentSafety } = await import('./judge/safety-service.ts');
    return new Map(rubricNames().map((name) => [name, () => withContentSafety(rubricEvaluator(name))]));
  },
  async () => new Map((await import('./judge/graders.ts')).MODEL_GRADERS.map((grader) => [grader.name, () => grader])),
  async () => {
    const { METRICS, CODE_GRADERS } = await import('./metrics/index.ts');
    return new Map([...shelfOf(METRICS, 'metric'), ...shelfOf(CODE_GRADERS, 'grader')]);
  },
];

/** Finds a built-in evaluator by its name without `builtin.`. */
export async function findBuiltin(name: string): Promise<Evaluator | undefined> {
  for (const shelf of SHELVES) {
    const found = (await shelf()).get(name);
    if (found) return found();
  }
  return undefined;
}

export async function allBuiltins(): Promise<Evaluator[]> {
  const shelves = await Promise.all(SHELVES.map((shelf) => shelf()));
  const kinds: EvaluatorKind[] = ['check', 'judge', 'safety', 'metric', 'grader'];
  const all = shelves.flatMap((shelf) => [...shelf.values()].map((load) => load()));
  return all.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
}

export async function builtinEvaluators(): Promise<(EvaluatorInfo & { kind: EvaluatorKind })[]> {
  return (await allBuiltins()).map(({ name, kind, version, summary, inputs, levels, scale }) => {
    return { name, kind, version, summary, inputs, levels, scale };
  });
}
