import type { CodeEvaluator } from '../definition.ts';
import { contextOverlap } from './context-overlap.ts';
import { piiLeak, secretLeak } from './leaks.ts';
import { responseFinished } from './response-finished.ts';
import { toolCallValid } from './tool-call-valid.ts';
import { toolLoop } from './tool-loop.ts';

export const CHECKS: CodeEvaluator[] = [responseFinished, piiLeak, secretLeak, toolCallValid, toolLoop, contextOverlap];
