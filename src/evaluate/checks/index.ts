import type { CodeEvaluator } from '../definition.ts';
import { contextOverlap } from './context-overlap.ts';
import { piiLeak, secretLeak } from './leaks.ts';
import { responseFinished } from './response-finished.ts';
import { toolCallValid, toolLoop } from './tools.ts';

export const CHECKS: CodeEvaluator[] = [responseFinished, piiLeak, secretLeak, toolCallValid, toolLoop, contextOverlap];
