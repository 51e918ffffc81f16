// How often findings name a planted cause first, and how often they name one when there is none.
// node bench/insights/findings.ts [RUNS]
import { formatPercent } from '../../src/model/format.ts';
import { wilsonInterval } from '../../src/model/stats.ts';
import { planted, shareOfRuns, type Scenario } from '../../test/insights/simulation.ts';

const runs = Number(process.argv[2] ?? 1000);
/** Beyond the seeds that the tests use, and that the search's constants were chosen on. */
const FIRST_SEED = 100_000;

function row(measure: string, scenario: Scenario, holds: Parameters<typeof shareOfRuns>[2]): void {
  const share = shareOfRuns(runs, scenario, holds, FIRST_SEED);
  const { low, high } = wilsonInterval(share, runs);
  console.log(`| ${measure} | ${formatPercent(share)} (${formatPercent(low)} to ${formatPercent(high)}) |`);
}

const comesFirst = (where: string) => (causes: { where: string }[]) => causes[0]?.where === where;
const namesAny = (causes: unknown[]): boolean => causes.length > 0;
const steady = { risk: () => 0.03 };

console.log(`| 5,000 turns, 3% failing, ${runs} runs | Share of reports (95% interval) |\n|---|---|`);
row('A value that triples failures in a tenth of turns comes first', planted(0.03, 'locale=2'), comesFirst('locale=2'));
row('The same for a pair of values', planted(0.03, 'model=1', 'version=1'), comesFirst('model=1 and version=1'));
row('Nothing is planted, and something is named', steady, namesAny);
row('The same where conversations of eight turns fail as a whole', { ...steady, turnsPerConversation: 8 }, namesAny);
row(
  'The same where the judge is steered',
  { ...steady, sampling: (has, failed) => (has('topic=0') ? 1 : failed && has('model=1') ? 0.8 : 0.15) },
  namesAny,
);
