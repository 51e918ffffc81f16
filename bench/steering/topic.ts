import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { Monitor } from '../../src/alerts/monitor.ts';
import { alertsSchema } from '../../src/config/sections/alerts.ts';
import { addOutcome, addTally, emptyTally, type Tally } from '../../src/model/stats.ts';
import { createTurn } from '../../src/model/turn.ts';
import { restoreBudgetState } from '../../src/sample/budgets.ts';
import { riskFeatures, type Features } from '../../src/sample/risk-features.ts';
import { Risk } from '../../src/sample/risk.ts';
import { play, START } from '../../test/sample/simulation.ts';
import { seededRandom } from '../../test/support/random.ts';
import { pick, traffic, withInterval } from './traffic.ts';

const MINUTE = 60_000;
const PER_HOUR = 3333;
const WATCHED_HOURS = 12;

/** Twenty topics of real questions, with no answers, so that no free evaluator can see the fault. */
function topicsOf(folder: string, first: number): Features[][] {
  const rows = parse<{ text: string; category: string }>(readFileSync(join(folder, 'banking77/queries.csv')), {
    columns: true,
  });
  return [...Map.groupBy(rows, ({ category }) => category).values()]
    .slice(first, first + 20)
    .map((topic) => topic.map(({ text }) => riskFeatures(createTurn({ query: text }), {})));
}

/** A sidecar's learning and sums, which can be copied so that many faults start from one healthy day. */
interface World {
  risk: Risk;
  state: ReturnType<typeof restoreBudgetState>;
  minutes: Tally[];
}

/** Plays `hours` of traffic, and gives the minutes after its start at which each kind of alert was raised. */
function watch(
  world: World,
  targeted: number,
  hours: number,
  turnAt: Parameters<typeof traffic>[2],
  random: () => number,
  stopsAtAlert = false,
): { outbreak: number[]; overall: number[] } {
  const { risk: model, state, minutes } = world;
  const from = minutes.length * MINUTE;
  const monitor = new Monitor(
    alertsSchema.parse({ webhooks: [{ url: 'http://127.0.0.1/' }], traffic: false, failing: false, coverage: false }),
  );
  const tallyOf = (_subject: unknown, start: number, end: number): Tally =>
    minutes
      .slice(Math.max(0, (start - START) / MINUTE), Math.max(0, (end - START) / MINUTE))
      .reduce(addTally, emptyTally());
  const raised = { outbreak: [] as number[], overall: [] as number[] };
  let wasActive = false;
  for (const { at, turn, pickedAs, total } of play(
    traffic({ perHour: PER_HOUR, hours, from }, random, turnAt),
    random,
    { budget: { targeted }, state, model },
  )) {
    while (minutes.length <= at / MINUTE) {
      const alerts =
        minutes.length % 5 === 0 ? monitor.check(START + at, [{ name: 'live', evaluators: ['judge'] }], tallyOf) : [];
      if (alerts.some((alert) => alert.state === 'firing')) raised.overall.push((at - from) / MINUTE);
      minutes.push(emptyTally());
    }
    if (!pickedAs) continue;
    addOutcome(minutes.at(-1)!, { status: 'scored', score: Number(!turn.isBad), passed: !turn.isBad }, total);
    if (model.outbreak.isActive && !wasActive) raised.outbreak.push((at - from) / MINUTE);
    wasActive = model.outbreak.isActive;
    if (stopsAtAlert && wasActive && targeted > 0) break;
  }
  return raised;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;

/** 5% of turns fail anywhere, and after a day 90% of one topic's do. `first` picks the twenty of Banking77's 77 topics. */
export function topicFault(folder: string, first: number): void {
  const topics = topicsOf(folder, first);
  const random = seededRandom(3);
  const turnWith = (badTopic?: Features[]) => () => {
    const topic = pick(topics, random);
    return { features: pick(topic, random), isBad: random() < (topic === badTopic ? 0.9 : 0.05) };
  };
  const [plain, steered] = [0, 0.5].map((targeted) => {
    const healthy: World = { risk: new Risk(), state: restoreBudgetState(undefined), minutes: [] };
    watch(healthy, targeted, 20, turnWith(), random);
    return [...topics, ...topics].map((topic, index) => {
      if (index % 4 === 0) watch(healthy, targeted, 2, turnWith(), random);
      const world = {
        risk: new Risk(healthy.risk.save()),
        state: structuredClone(healthy.state),
        minutes: structuredClone(healthy.minutes),
      };
      const { outbreak, overall } = watch(world, targeted, WATCHED_HOURS, turnWith(topic), random, true);
      return { overall: overall[0] ?? Infinity, first: Math.min(outbreak[0] ?? Infinity, overall[0] ?? Infinity) };
    });
  });
  const trials = plain!.map((one, index) => ({ plain: one.first, steered: steered![index]!.first }));
  const minutesOf = (side: 'plain' | 'steered') => (sample: typeof trials) =>
    median(sample.map((trial) => trial[side]));
  console.log(`Minutes until an alert for one bad topic of twenty, median of ${trials.length} faults`);
  console.log(`  random sample   ${withInterval(trials, minutesOf('plain'), random, 0)}`);
  console.log(`  steered         ${withInterval(trials, minutesOf('steered'), random, 0)}`);
  console.log(
    `  ratio           ${withInterval(trials, (sample) => minutesOf('steered')(sample) / minutesOf('plain')(sample), random)}`,
  );
  console.log(
    `  the overall pass rate of a random sample showed ${plain!.filter(({ overall }) => overall < Infinity).length} of them within ${WATCHED_HOURS} hours`,
  );
}

/** Topics fail at rates of their own, from 1% to 25%, that never change. */
export function falseAlarms(folder: string, first: number, days: number): void {
  const topics = topicsOf(folder, first);
  const random = seededRandom(4);
  const turnAt = (): { features: Features; isBad: boolean } => {
    const index = Math.floor(random() * topics.length);
    return { features: pick(topics[index]!, random), isBad: random() < 0.01 + 0.24 * (index / 19) ** 6 };
  };
  const { outbreak, overall } = watch(
    { risk: new Risk(), state: restoreBudgetState(undefined), minutes: [] },
    0.5,
    days * 24,
    turnAt,
    random,
  );
  console.log(
    `False alerts in ${days} steered days: ${outbreak.length} for a kind of turn, ${overall.length} for the pass rate`,
  );
}
