import type { Condition, Finding, Findings } from '../../api/insights-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { emptyTally, summarize, type Interval } from '../../model/stats.ts';
import type { Queries } from '../../store/database/database.ts';
import { indexProgress } from '../../store/analysis/facts.ts';
import {
  newestFailures,
  newestMissingInput,
  sampleTurns,
  totalsOf,
  type Period,
  type Totals,
  type TurnSample,
} from '../../store/analysis/samples.ts';
import { SOURCE_COLUMNS, storedCriteria, type Slice } from '../../store/results/slice.ts';
import { readTurns } from '../../store/results/turn-texts.ts';
import { documentId } from '../facts.ts';
import { readTopics } from '../topics/tracker.ts';
import { FALSE_REPORT_CHANCE, findCauses, isSearchable, type Cause } from './causes.ts';
import { countsOf, effectiveSize, rateOf, weightOf, type Counts } from './contrast.ts';
import { Facets } from './facets.ts';
import { observe, type Subject, type TurnObservation } from './observations.ts';
import { inQuotes, summaryOf } from './wording.ts';

/** `width` is the length of the rollup buckets to which the period is aligned. */
export type FindingsScope = Period & Slice & { width: number };

const EXAMPLES = 5;
const MOST_FINDINGS = 12;
const LABEL_LENGTH = 120;

/** A misspelt name would otherwise read as a report without findings. */
function refuseUnknown(kind: string, name: string | undefined, known: string[]): void {
  if (name === undefined || known.length === 0 || known.includes(name)) return;
  const names = [...new Set(known)].join(', ');
  throw new UserError('not_found', `No stored result is from an ${kind} named "${name}".`, `There are: ${names}.`);
}

async function subjectsIn(database: Queries, scope: FindingsScope): Promise<(Subject & Totals)[]> {
  const totals = await totalsOf(database, scope);
  const criteria = await storedCriteria(database);
  refuseUnknown(
    'eval',
    scope.eval,
    criteria.map(({ evalName }) => evalName),
  );
  refuseUnknown(
    'evaluator',
    scope.evaluator,
    criteria.map(({ criterion }) => criterion.name),
  );
  const versions = Map.groupBy(criteria, ({ evalName, criterion }) => `${evalName}\0${criterion.name}`);
  const subjects = [...versions.values()].map((all): Subject & Totals => {
    const { evalName, criterion } = all.at(-1)!;
    const criterionIds = all.map(({ id }) => id);
    return {
      evalName,
      name: criterion.name,
      criterionIds,
      isJudged: all.every((version) => version.criterion.judgeModel !== null),
      ownDimension: criterion.evaluator === 'builtin.tool_error' ? 'tool_error' : undefined,
      ...totals(criterionIds),
    };
  });
  return subjects.filter(({ tally }) => tally.passed + tally.failed + tally.errored + tally.skipped > 0);
}

/** Adds the names of topics, and the start of each document that one of the turns still holds. */
async function labelled(database: Queries, where: Condition[], turns: TurnObservation[]): Promise<Condition[]> {
  const labelOf = async ({ dimension, value }: Condition): Promise<string | undefined> => {
    if (dimension === 'topic') return (await readTopics(database)).topics.find(({ id }) => String(id) === value)?.name;
    if (dimension !== 'document') return undefined;
    const stored = await readTurns(
      database,
      turns.map(({ turn }) => turn.id),
      { isBrief: true },
    );
    const documents = [...stored.values()].flatMap(({ turn }) => turn.context);
    return documents
      .find((text) => documentId(text) === value)
      ?.trim()
      .slice(0, LABEL_LENGTH)
      .toWellFormed();
  };
  return Promise.all(
    where.map(async (condition) => {
      const label = await labelOf(condition);
      return label === undefined ? condition : { ...condition, label };
    }),
  );
}

/** The query of `GET /turns` for a cause's failed turns. */
function turnsQuery(
  scope: FindingsScope,
  { evalName, name }: Subject,
  where: Condition[],
  cause: Cause,
): Record<string, string> {
  const from = (where.length === 0 && cause.since) || scope.from;
  const to = (where.length === 0 && cause.until) || scope.to;
  const sources = SOURCE_COLUMNS.flatMap((column) => (scope[column] === undefined ? [] : [[column, scope[column]]]));
  const conditions = [...Map.groupBy(where, ({ dimension }) => dimension)].map(([dimension, same]) => [
    dimension,
    same.map(({ value }) => value).join('\n'),
  ]);
  return {
    ...scope.dimensions,
    ...Object.fromEntries([...sources, ...conditions]),
    eval: evalName,
    evaluator: name,
    status: 'failed',
    from: String(from),
    to: String(to),
  };
}

/** The interval of the failure rate, by the same method as every other interval. */
function intervalOf(counts: Counts): Interval {
  const { failed, passed } = counts;
  const { low, high } = summarize({
    ...emptyTally(),
    passed: Math.ceil(effectiveSize(passed)),
    failed: Math.ceil(effectiveSize(failed)),
    weight: weightOf(counts),
    weightSquared: failed.variance + passed.variance,
    weightedPasses: passed.weight,
    weightSquaredPasses: passed.variance,
  }).interval!;
  return { low: 1 - high, high: 1 - low };
}

interface Found {
  subject: Subject;
  cause: Cause<TurnObservation>;
  allFailures: number;
}

async function findingOf(
  database: Queries,
  scope: FindingsScope,
  facets: Facets,
  { subject, cause, allFailures }: Found,
): Promise<Finding> {
  const { members, counts } = cause;
  const failures = members.filter(({ failed }) => failed);
  const examples = failures.toSorted((a, b) => b.turn.id - a.turn.id).slice(0, EXAMPLES);
  const countOf = (some: TurnObservation[]): number => Math.round(some.reduce((sum, { scale }) => sum + scale, 0));
  const conditionsOf = (some: number[]): Promise<Condition[]> =>
    labelled(
      database,
      some.map((facet) => facets.conditionOf(facet)),
      examples,
    );
  const where = await conditionsOf(cause.facets);
  const finding = {
    eval: subject.evalName,
    evaluator: subject.name,
    where,
    same_as: await Promise.all(cause.sameAs.map(conditionsOf)),
    failed: countOf(failures),
    scored: countOf(members),
    rate: rateOf(counts),
    interval: intervalOf(counts),
    rate_elsewhere: rateOf(cause.rest),
    share_of_failures: counts.failed.weight / allFailures,
    since: cause.since,
    until: cause.until,
    rate_before: cause.rateBefore,
    examples: [...new Set(examples.map(({ turn }) => turn.traceId))],
    turns: turnsQuery(scope, subject, where, cause),
  };
  return { summary: summaryOf(finding, inQuotes), ...finding };
}

/** Two evals that run the same evaluator on the same turns find the same thing. The stronger stands for both. */
function withoutRepeats(found: Found[]): Found[] {
  const keyOf = ({ subject, cause }: Found): string => `${subject.name} ${cause.facets.join()}`;
  return found.filter((one, index) =>
    found.slice(0, index).every((other) => other.subject === one.subject || keyOf(other) !== keyOf(one)),
  );
}

/** Where to start reading about an evaluator's failures, and about the turns that it could not score. */
async function leadsOf(
  database: Queries,
  scope: FindingsScope,
  sample: TurnSample,
  { criterionIds, tally, unscored }: Subject & Totals,
): Promise<Pick<Findings['evaluators'][0], 'examples' | 'unscored'>> {
  const withExample = async (entry: Totals['unscored'][0]): Promise<Findings['evaluators'][0]['unscored'][0]> =>
    entry.reason === 'missing_input'
      ? { ...entry, example: await newestMissingInput(database, scope, sample, criterionIds) }
      : entry;
  return {
    examples:
      tally.failed === 0 ? [] : await newestFailures(database, scope, sample, { criterionIds, limit: EXAMPLES }),
    unscored: await Promise.all(unscored.map(withExample)),
  };
}

export async function findingsIn(database: Queries, scope: FindingsScope): Promise<Findings> {
  const { from, to } = scope;
  const subjects = await subjectsIn(database, scope);
  const previous = await totalsOf(database, { ...scope, from: 2 * from - to, to: from });
  const sample = await sampleTurns(database, scope);
  const facets = new Facets();
  const mixed = subjects.filter(({ tally }) => tally.failed > 0 && tally.passed > 0);
  const observed = await observe(database, scope, { sample, subjects: mixed, facets });
  const searched = mixed
    .map((subject, index) => ({ subject, observations: observed[index]! }))
    .filter(({ observations }) => isSearchable(observations));
  const found = searched.flatMap(({ subject, observations }) => {
    const allFailures = countsOf(observations).failed.weight;
    const causes = findCauses(observations, FALSE_REPORT_CHANCE / searched.length, (facet) => facets.isInferred(facet));
    return causes.map((cause) => ({ subject, cause, allFailures }));
  });
  const strongest = withoutRepeats(found.sort((a, b) => b.cause.strength - a.cause.strength)).slice(0, MOST_FINDINGS);
  const leads = await Promise.all(subjects.map((subject) => leadsOf(database, scope, sample, subject)));
  const failureRate = (passRate: number | null): number | null => (passRate === null ? null : 1 - passRate);
  return {
    from,
    to,
    findings: await Promise.all(strongest.map((one) => findingOf(database, scope, facets, one))),
    evaluators: subjects.map((subject, index) => {
      const { passed, failed, passRate, coverage } = summarize(subject.tally);
      return {
        eval: subject.evalName,
        evaluator: subject.name,
        failed,
        scored: passed + failed,
        rate: failureRate(passRate),
        previous_rate: failureRate(summarize(previous(subject.criterionIds).tally).passRate),
        coverage,
        ...leads[index]!,
        searched: searched.some((one) => one.subject === subject),
      };
    }),
    estimated: sample.scale > 1,
    unindexed: (await indexProgress(database)).unindexed,
  };
}
