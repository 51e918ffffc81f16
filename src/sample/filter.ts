import type { TraceSource } from '../config/sections/eval.ts';
import { compileTurnExpression, type TurnExpression } from '../config/turn-expression.ts';
import { configError } from '../config/yaml-file.ts';

export function compileFilter(source: TraceSource): TurnExpression['evaluate'] {
  return compileTurnExpression(source.filter!, (problem) => configError(source, ['filter'], `source.filter ${problem}`))
    .evaluate;
}
