import { didYouMean } from '../config/issues.ts';
import type { Config } from '../config/load.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import type { ResultsConfig } from '../config/sections/results.ts';
import { configError } from '../config/yaml-file.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import type { Scorer } from '../model/scorer.ts';
import type { TestTraceIds } from '../model/test-trace.ts';
import type { Level } from '../model/turn.ts';
import type { TraceChooser } from '../otlp/decode.ts';
import { chooseTraces, compileSelector, type Selector } from '../sample/selector.ts';
import { logger } from '../telemetry/logger.ts';

/** An eval that scores turns as they arrive. */
export interface LiveEval {
  definition: EvalDefinition;
  selector: Selector;
  scorer: Scorer;
  results: ResultsConfig;
}

export function resultSettings(definition: EvalDefinition, config: Config): ResultsConfig {
  const { shapes = config.results.shapes, comment = config.results.comment } = definition.results ?? {};
  return { shapes, comment };
}

function checkAlerts(definition: EvalDefinition, { criteria }: Scorer, { alerts }: Config): void {
  const results = criteria.map(({ name }) => name);
  const stray = Object.keys(definition.alerts ?? {}).find((name) => !results.includes(name));
  if (stray !== undefined) {
    throw configError(
      definition,
      ['alerts', stray],
      `This eval has no result named "${stray}".${didYouMean(stray, results)}`,
    );
  }
  if (definition.alerts && !alerts) {
    return logger.warn(
      { eval: definition.name },
      'This eval has `alerts`, but none is sent until alerts.webhooks is set',
    );
  }
  const names = alerts?.webhooks.flatMap(({ name }) => name ?? []) ?? [];
  for (const [evaluator, { to = [] }] of Object.entries(definition.alerts ?? {})) {
    const unknown = [to].flat().find((name) => !names.includes(name));
    if (unknown === undefined) continue;
    const problem = `No entry of alerts.webhooks is named "${unknown}".${didYouMean(unknown, names)}`;
    throw configError(definition, ['alerts', evaluator, 'to'], problem);
  }
}

export async function compileLiveEval(
  definition: EvalDefinition,
  config: Config,
  evaluators: Evaluators,
): Promise<LiveEval> {
  const selector = compileSelector(definition);
  const scorer = await evaluators.compile(definition, { declarations: config.evaluators });
  checkAlerts(definition, scorer, config);
  return { definition, selector, scorer, results: resultSettings(definition, config) };
}

/** The evals in force. They can be replaced at any time; each turn meets the ones that are there when it closes. */
export class LiveEvals {
  all: readonly LiveEval[] = [];
  /** Those that use a judge. */
  judged: readonly LiveEval[] = [];
  byLevel: Partial<Record<Level, LiveEval[]>> = {};
  /** Chooses the traces that any eval may want. Undefined when none wants any. */
  choosesTrace: TraceChooser | undefined;
  #tests: TestTraceIds | undefined;

  leaveOut(tests: TestTraceIds): void {
    this.#tests = tests;
    this.replace(this.all);
  }

  replace(evals: readonly LiveEval[]): void {
    const rate = Math.max(0, ...evals.map(({ selector }) => selector.traceRate));
    this.all = evals;
    this.judged = evals.filter(({ scorer }) => scorer.criteria.some(({ judgeModel }) => judgeModel !== null));
    this.byLevel = Object.groupBy(evals, ({ definition }) => definition.evaluation_level);
    this.choosesTrace = rate > 0 ? chooseTraces(rate, this.#tests) : undefined;
  }

  get(name: string): LiveEval | undefined {
    return this.all.find(({ definition }) => definition.name === name);
  }
}
