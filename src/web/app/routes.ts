import { conversationView } from '../conversation/conversation.tsx';
import { agentView } from '../insights/agent.tsx';
import { feedbackView } from '../insights/feedback.tsx';
import { topicsView } from '../insights/topics.tsx';
import { labelsView } from '../labels.tsx';
import { overviewView } from '../overview/overview.tsx';
import type { View } from '../page.ts';
import { comparisonView } from '../runs/comparison.tsx';
import { itemView } from '../runs/item.tsx';
import { runView } from '../runs/run.tsx';
import { runsView } from '../runs/runs.tsx';
import { traceView } from '../turns/trace.tsx';
import { turnView } from '../turns/turn.tsx';
import { turnsView } from '../turns/turns.tsx';

/** Alerts, `explain` and `eval run start` print these paths, so they stay as they are. `tab` is the tab's own path. */
export const ROUTES: [path: RegExp, tab: string, view: View][] = [
  [/^$/, '', overviewView],
  [/^turns$/, 'turns', turnsView],
  [/^turns\/(\d+)$/, 'turns', turnView],
  [/^traces\/([^/]+)$/, 'turns', traceView],
  [/^conversations\/([^/]+)$/, 'turns', conversationView],
  [/^topics$/, 'topics', topicsView],
  [/^agent$/, 'agent', agentView],
  [/^feedback$/, 'feedback', feedbackView],
  [/^runs$/, 'runs', runsView],
  [/^runs\/([^/]+)$/, 'runs', runView],
  [/^runs\/([^/]+)\/items\/([^/]+)$/, 'runs', itemView],
  [/^runs\/([^/]+)\/compare\/([^/]+)$/, 'runs', comparisonView],
  [/^labels$/, 'labels', labelsView],
];
