import type { Config } from '../config/load.ts';
import type { EvalDefinition } from '../config/sections/eval.ts';
import type { ResultsConfig } from '../config/sections/results.ts';
import type { Evaluators } from '../evaluate/evaluators.ts';
import type { Scorer } from '../model/scorer.ts';
import type { Level } from '../model/turn.ts';
import type { TraceChooser } from '../otlp/decode.ts';
import { chooseTraces, compileSelector, type Selector } from '../sample/selector.ts';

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

export async function compileLiveEval(
  definition: EvalDefinition,
  config: Config,
  evaluators: Evaluators,
): Promise<LiveEval> {
  return {
    definition,
    selector: await compileSelector(definition),
    scorer: await evaluators.compile(definition, { declarations: config.evaluators }),
    results: resultSettings(definition, config),
  };
}

/** The evals in force. They can be replaced at any time; each turn meets the ones that are there when it closes. */
export class LiveEvals {
  all: readonly LiveEval[] = [];
  byLevel: Partial<Record<Level, LiveEval[]>> = {};
  /** Chooses the traces that any eval may want. Undefined when none wants any. */
  choosesTrace: TraceChooser | undefined;

  replace(evals: LiveEval[]): void {
    const rate = Math.max(0, ...evals.map(({ selector }) => selector.traceRate));
    this.all = evals;
    this.byLevel = Object.groupBy(evals, ({ definition }) => definition.evaluation_level);
    this.choosesTrace = rate > 0 ? chooseTraces(rate) : undefined;
  }

  get(name: string): LiveEval | undefined {
    return this.all.find(({ definition }) => definition.name === name);
  }
}
