import type { CodeEvaluator } from '../definition.ts';
import { documentRetrieval } from './document-retrieval.ts';
import { stringCheck, textSimilarity } from './graders.ts';
import { regexMatch } from './regex-match.ts';
import { taskNavigation } from './task-navigation.ts';
import { TEXT_METRICS } from './text-metrics.ts';

export const METRICS: CodeEvaluator[] = [...TEXT_METRICS, documentRetrieval, taskNavigation, regexMatch];
/** Those that read their two sides from templates. */
export const CODE_GRADERS: CodeEvaluator[] = [stringCheck, textSimilarity];
