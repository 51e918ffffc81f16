// Measures the steered judge, in seeded simulations of the sidecar's own budget, risk model and alert rules.
// node bench/steering/run.ts FOLDER [coverage] [found] [topic], where FOLDER holds ragtruth/, begin-wow/ and banking77/.
// `--tuning` uses the rows on which settings may be tried; the figures in the docs are from the others.
import { parseArgs } from 'node:util';
import { wilsonInterval } from '../../src/model/stats.ts';
import { covers, mean, RISKS, sampleRates } from '../../test/sample/coverage.ts';
import { failuresFound } from './found.ts';
import { falseAlarms, topicFault } from './topic.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { tuning: { type: 'boolean', default: false } },
});
const [folder, ...asked] = positionals;
if (!folder) throw new Error('Give the folder of the labelled sets.');

const PARTS: Record<string, () => void | Promise<void>> = {
  coverage() {
    const trials = 4000;
    console.log(`How often the 95% interval holds a true pass rate of 0.950, in ${trials} samples of 200 judged turns`);
    for (const kind of Object.keys(RISKS)) {
      const samples = sampleRates(kind, { trials });
      const share = mean(samples.map(({ all }) => covers(all)));
      const { low, high } = wilsonInterval(share, trials);
      const rate = mean(samples.map(({ all }) => all.passRate!)).toFixed(4);
      const width = mean(samples.map(({ all }) => all.interval!.high - all.interval!.low)).toFixed(3);
      const uniform = mean(samples.map(({ uniformOnly }) => covers(uniformOnly))).toFixed(3);
      console.log(
        `  risk ${kind.padEnd(9)} ${share.toFixed(3)} (${low.toFixed(3)} to ${high.toFixed(3)}); mean rate ${rate}; width ${width}; uniform rows alone ${uniform}`,
      );
    }
  },
  async found() {
    for (const set of ['qa', 'summaries']) await failuresFound(folder, set, values.tuning);
  },
  topic() {
    const firstTopic = values.tuning ? 0 : 40;
    topicFault(folder, firstTopic);
    falseAlarms(folder, firstTopic, 60);
  },
};

for (const name of asked.length > 0 ? asked : Object.keys(PARTS)) {
  if (!PARTS[name]) throw new Error(`There is no part "${name}". The parts are: ${Object.keys(PARTS).join(', ')}`);
  await PARTS[name]();
}
