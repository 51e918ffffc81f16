import { labelsView } from './labels.ts';
import { overviewView } from './overview/overview.ts';
import type { View } from './page.ts';
import { comparisonView } from './runs/comparison.ts';
import { itemView } from './runs/item.ts';
import { runView } from './runs/run.ts';
import { runsView } from './runs/runs.ts';
import { traceView } from './turns/trace.ts';
import { turnView } from './turns/turn.ts';
import { turnsView } from './turns/turns.ts';

/** Alerts, `explain` and `eval run start` print these paths, so they stay as they are. */
export const ROUTES: [path: RegExp, section: string, view: View][] = [
  [/^$/, 'overview', overviewView],
  [/^turns$/, 'turns', turnsView],
  [/^turns\/(\d+)$/, 'turns', turnView],
  [/^traces\/([^/]+)$/, 'turns', traceView],
  [/^runs$/, 'runs', runsView],
  [/^runs\/([^/]+)$/, 'runs', runView],
  [/^runs\/([^/]+)\/items\/([^/]+)$/, 'runs', itemView],
  [/^runs\/([^/]+)\/compare\/([^/]+)$/, 'runs', comparisonView],
  [/^labels$/, 'labels', labelsView],
];
