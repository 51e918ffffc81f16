import type { CodeEvaluator } from '../definition.ts';
import { documentRetrieval } from './document-retrieval.ts';
import { regexMatch, stringCheck, textSimilarity } from './graders.ts';
import { taskNavigation } from './task-navigation.ts';
import { TEXT_METRICS } from './text-metrics.ts';

export const METRICS: CodeEvaluator[] = [
  ...TEXT_METRICS,
  documentRetrieval,
  taskNavigation,
  regexMatch,
  stringCheck,
  textSimilarity,
];
