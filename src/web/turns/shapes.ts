import type * as Shapes from '../../api/dashboard-shapes.ts';
import type { FeedbackView } from '../../api/insights-shapes.ts';

interface Insights {
  conversation_id?: string | null;
  user?: string | null;
  topic?: { id: string; name: string } | null;
  feedback?: FeedbackView[];
  dimensions?: Record<string, string>;
  answer_note?: string | null;
  started_at?: number | null;
}

export type TurnSummary = Shapes.TurnSummary & Insights;
export type TurnDetail = Shapes.TurnDetail & Insights;
export type Choices = Shapes.Choices & { dimensions?: Record<string, string[]> };
