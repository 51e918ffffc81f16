import type { Topics } from '../../api/insights-shapes.ts';
import type { Queries } from '../../store/database/database.ts';
import {
  describeTurns,
  CHANCES,
  sampleTurns,
  totalWeight,
  type Chances,
  type DescribedTurn,
  type Period,
} from '../../store/analysis/samples.ts';
import type { Slice } from '../../store/results/slice.ts';
import { evidenceOf, rateOf, type Cell, type Counts } from '../findings/contrast.ts';
import { WORDS } from './model.ts';
import { readTopics } from './tracker.ts';

type ListedTopic = Topics['topics'][number];
type Row = DescribedTurn & Chances;

/** The places, as shares of the turns, at which a topic may have begun to grow. */
const CUTS = [0.25, 0.5, 0.75, 0.875, 0.95];
const FALSE_TREND_CHANCE = 0.05;
const LEAST_GROWTH = 1.5;
/** A topic is new where it had less than this part of its present share. A few early turns are filed under it by mistake. */
const NEW_BELOW = 0.1;

/** The turns of one conversation count as one piece of evidence. */
function cellOf(rows: Row[]): Cell {
  const weight = totalWeight(rows);
  const conversations = new Set(rows.map(({ conversationId, traceId }) => conversationId ?? traceId)).size;
  return { weight, variance: weight ** 2 / conversations || 0 };
}

/** Counts a topic's turns as if they were failures, so that the test for findings can detect a growing topic. */
function shareOf(own: Row[], all: Cell): Counts {
  const failed = cellOf(own);
  const weight = Math.max(0, all.weight - failed.weight);
  return { failed, passed: { weight, variance: (all.variance * weight) / all.weight || 0 } };
}

/** The ids at which the turns from `countedFrom` on are cut, with all the turns on either side. */
function cutsOf(rows: Row[], countedFrom: number): { id: number; before: Cell; after: Cell }[] {
  const counted = rows.filter(({ id }) => id >= countedFrom);
  const places = CUTS.map((share) => Math.floor(share * counted.length)).filter((place) => place > 0);
  return places.map((at) => ({
    id: counted[at]!.id,
    before: cellOf(counted.slice(0, at)),
    after: cellOf(counted.slice(at)),
  }));
}

function trendOf(
  own: Row[],
  cuts: ReturnType<typeof cutsOf>,
  chance: number,
): Pick<ListedTopic, 'trend' | 'share_before' | 'share_lately'> {
  const contrasts = cuts.map(({ id, before, after }) => {
    const earlier = shareOf(
      own.filter((row) => row.id < id),
      before,
    );
    const later = shareOf(
      own.filter((row) => row.id >= id),
      after,
    );
    return { share_before: rateOf(earlier), share_lately: rateOf(later), evidence: evidenceOf(later, earlier) };
  });
  const significant = contrasts
    .filter(({ evidence }) => evidence > -Math.log(chance / CUTS.length))
    .sort((a, b) => b.evidence - a.evidence);
  const isNew = significant.find(({ share_before, share_lately }) => share_before < NEW_BELOW * share_lately);
  const rise =
    isNew ?? significant.find(({ share_before, share_lately }) => share_lately >= LEAST_GROWTH * share_before);
  if (!rise) return { trend: null, share_before: null, share_lately: null };
  return { trend: isNew ? 'new' : 'growing', share_before: rise.share_before, share_lately: rise.share_lately };
}

/**
 * A judge sees few turns, so each failure counts for all the turns like it that were not judged. A turn on which an
 * evaluator errored is left out, since it would read as a pass.
 */
function failureRateOf(rows: Row[]): number | null {
  const known = rows.filter(({ errors }) => errors === 0);
  const totalOf = (chance: 'ofScore' | 'ofFailure'): number =>
    known.reduce((sum, row) => sum + (row[chance] ? 1 / row[chance] : 0), 0);
  return totalOf('ofScore') === 0 ? null : Math.min(1, totalOf('ofFailure') / totalOf('ofScore'));
}

export async function topicsIn(database: Queries, scope: Period & Slice): Promise<Topics> {
  const { topics, space } = await readTopics(database);
  const { ids, scale } = await sampleTurns(database, scope);
  const turns = (await describeTurns<Row>(database, ids, scope, CHANCES)).filter(({ weight }) => weight !== null);
  const filed = turns.filter(({ topicId }) => topicId !== null);
  const byTopic = Map.groupBy(filed, ({ topicId }) => topicId);
  const starts = new Map(topics.map(({ id, countedFrom }) => [id, Math.max(countedFrom, filed[0]?.id ?? 0)]));
  const cuts = new Map([...new Set(starts.values())].map((start) => [start, cutsOf(filed, start)]));
  const total = totalWeight(turns);
  const listed = topics.flatMap(({ id, name }): ListedTopic[] => {
    const own = byTopic.get(id);
    if (!own) return [];
    const start = starts.get(id)!;
    return [
      {
        id: String(id),
        name,
        turns: Math.round(own.length * scale),
        share: totalWeight(own) / total,
        failure_rate: failureRateOf(own),
        ...trendOf(
          own.filter((row) => row.id >= start),
          cuts.get(start)!,
          FALSE_TREND_CHANCE / byTopic.size,
        ),
      },
    ];
  });
  return {
    from: scope.from,
    to: scope.to,
    topics: listed.sort((a, b) => b.share - a.share),
    without_topic: Math.round((turns.length - filed.length) * scale),
    method: space === WORDS ? 'words' : 'embeddings',
  };
}
