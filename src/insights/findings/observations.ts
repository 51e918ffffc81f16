import type { Tally } from '../../model/stats.ts';
import type { Queries } from '../../store/database/database.ts';
import {
  describeTurns,
  passesOf,
  sampledFailures,
  sampledJudgedPasses,
  type DescribedTurn,
  type Period,
  type TurnSample,
  type Verdict,
} from '../../store/analysis/samples.ts';
import type { Slice } from '../../store/results/slice.ts';
import type { Observation } from './contrast.ts';
import type { Facets } from './facets.ts';

/** One eval's evaluator, through all the versions of it that are stored. */
export interface Subject {
  evalName: string;
  name: string;
  criterionIds: number[];
  isJudged: boolean;
  /** A dimension that only restates the evaluator's verdict. */
  ownDimension: string | undefined;
  tally: Tally;
}

export interface TurnObservation extends Observation {
  turn: DescribedTurn;
  /** How many stored verdicts it stands for. */
  scale: number;
}

/**
 * The sample sizes for a large range. Failures are rarer and more informative, so they are sampled separately from
 * passes.
 */
const MOST_FAILURES = 1000;
const MOST_JUDGED_PASSES = 2000;

type Scaled = [verdicts: Verdict[], scale: number];

async function verdictsOf(database: Queries, sample: TurnSample, subjects: Subject[]): Promise<Scaled[][]> {
  const stepFor = (count: number, most: number): number => (sample.scale === 1 ? 1 : Math.ceil(count / most) || 1);
  const usesSample = ({ isJudged }: Subject): boolean => sample.scale === 1 || !isJudged;
  const passes = await passesOf(
    database,
    sample.ids,
    subjects.filter(usesSample).flatMap(({ criterionIds }) => criterionIds),
  );
  const read = async (subject: Subject): Promise<Scaled[]> => {
    const { criterionIds, tally } = subject;
    const failureStep = stepFor(tally.failed, MOST_FAILURES);
    const failures: Scaled = [await sampledFailures(database, sample, criterionIds, failureStep), failureStep];
    if (usesSample(subject))
      return [failures, [passes.filter(({ criterionId }) => criterionIds.includes(criterionId)), sample.scale]];
    const passStep = stepFor(tally.passed, MOST_JUDGED_PASSES);
    return [failures, [await sampledJudgedPasses(database, sample, criterionIds, passStep), passStep]];
  };
  return Promise.all(subjects.map(read));
}

/** Each subject's verdicts in the scope, with the facets of their turns. */
export async function observe(
  database: Queries,
  scope: Period & Slice,
  { sample, subjects, facets }: { sample: TurnSample; subjects: Subject[]; facets: Facets },
): Promise<TurnObservation[][]> {
  const verdicts = await verdictsOf(database, sample, subjects);
  const ids = new Set(verdicts.flat().flatMap(([some]) => some.map(({ turnId }) => turnId)));
  const conversations = new Map<string, number>();
  const turns = new Map(
    (await describeTurns(database, [...ids], scope)).map((turn) => {
      const key = turn.conversationId ?? turn.traceId;
      if (!conversations.has(key)) conversations.set(key, conversations.size);
      return [turn.id, { turn, facets: facets.of(turn), conversation: conversations.get(key)! }];
    }),
  );
  return subjects.map(({ ownDimension }, index) => {
    const observations: TurnObservation[] = [];
    for (const [some, scale] of verdicts[index]!) {
      for (const { turnId, passed, probability } of some) {
        const known = turns.get(turnId);
        if (!known) continue;
        observations.push({
          facets: ownDimension
            ? known.facets.filter((facet) => facets.conditionOf(facet).dimension !== ownDimension)
            : known.facets,
          failed: passed === 0,
          weight: scale / probability,
          conversation: known.conversation,
          time: known.turn.time,
          turn: known.turn,
          scale,
        });
      }
    }
    return observations.sort((a, b) => a.conversation - b.conversation);
  });
}
