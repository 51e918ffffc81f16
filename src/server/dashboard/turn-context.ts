import type { FeedbackView } from '../../api/insights-shapes.ts';
import { dimensionsOf } from '../../insights/findings/facets.ts';
import { readTopics } from '../../insights/topics/tracker.ts';
import type { Queries } from '../../store/database/database.ts';
import { feedbackOn } from '../../store/analysis/feedback.ts';
import { contextsOf, recentDimensions } from '../../store/analysis/turn-search.ts';

export interface TurnContext {
  conversation_id: string | null;
  topic: { id: string; name: string } | null;
  dimensions: Record<string, string>;
  feedback: FeedbackView[];
}

/** Adds to each turn its conversation, its topic, and what the user thought of the answer. */
export async function withContext<Turn extends { id: number }>(
  database: Queries,
  turns: Turn[],
): Promise<(Turn & TurnContext)[]> {
  const ids = turns.map(({ id }) => id);
  const contexts = new Map((await contextsOf(database, ids)).map((context) => [context.id, context]));
  const feedback = Map.groupBy(await feedbackOn(database, ids), ({ turnId }) => turnId);
  const { topics } = await readTopics(database);
  return turns.map((turn) => {
    const context = contexts.get(turn.id);
    const topic = topics.find(({ id }) => id === context?.topicId);
    return {
      ...turn,
      conversation_id: context?.conversationId ?? null,
      topic: topic ? { id: String(topic.id), name: topic.name } : null,
      dimensions: context ? dimensionsOf(context) : {},
      feedback: (feedback.get(turn.id) ?? []).map(({ name, value, isPositive, comment, source, time }) => ({
        name,
        value,
        positive: isPositive,
        comment,
        source,
        time,
      })),
    };
  });
}

/** The declared dimensions, and any others that recent turns have, each with its recent values. */
export async function dimensionChoices(
  database: Queries | undefined,
  declared: string[],
): Promise<Record<string, string[]>> {
  const pairs = (database ? await recentDimensions(database) : []).flatMap((turn) =>
    Object.entries(dimensionsOf(turn)),
  );
  const keys = new Set([...declared, ...pairs.map(([key]) => key)]);
  const valuesOf = (key: string): string[] =>
    [...new Set(pairs.filter((pair) => pair[0] === key).map(([, value]) => value))].sort();
  return Object.fromEntries([...keys].map((key) => [key, valuesOf(key)]));
}
