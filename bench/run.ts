// Measures the built sidecar and its peers side by side, and prints the table in docs/performance.md.
// `npm run bench -- plain turns` runs only the named parts.
import { cpus } from 'node:os';
import { idle, outageMemory, timeToScore, underLoad } from './sidecar/latency.ts';
import { microsecondsPerSpan, SCALINGS } from './sidecar/scaling.ts';
import { compare, COMPARISONS, turnRate } from './sidecar/throughput.ts';

const whole = (value: number): string => Number(value.toPrecision(3)).toLocaleString('en');

function row(measure: string, ours: string, peer: string, target: string, isMet: boolean): void {
  console.log(`| ${measure} | ${ours} | ${peer} | ${target} | ${isMet ? 'met' : '**missed**'} |`);
}

function under(measure: string, limit: number, unit: string, ours: number, peer?: number): void {
  row(
    measure,
    `${whole(ours)} ${unit}`,
    peer === undefined ? '' : `${whole(peer)} ${unit}`,
    `under ${limit} ${unit}`,
    ours < limit,
  );
}

const PARTS: Record<string, () => Promise<void>> = {
  ...Object.fromEntries(
    COMPARISONS.map((comparison) => [
      comparison.name,
      async () => {
        const { ours, peer } = await compare(comparison);
        const { label, goal } = comparison;
        row(
          `${label}, spans per CPU-second`,
          `${whole(ours)} (${(ours / peer).toFixed(2)}x)`,
          whole(peer),
          `${goal}x`,
          ours >= goal * peer,
        );
      },
    ]),
  ),
  async turns() {
    const rate = await turnRate();
    row('Every turn assembled, checked and exported, turns per CPU-second', whole(rate), '', '5,000', rate >= 5000);
  },
  async score() {
    const { p50, p99 } = await timeToScore();
    row(
      'Last span to judged result at the exporter, 200 turns a second',
      `p99 ${whole(p99)} ms, median ${whole(p50)} ms`,
      '',
      'p99 under 250 ms',
      p99 < 250,
    );
  },
  async load() {
    const [ours, peer, stalled] = [await underLoad('ours'), await underLoad('peer'), await underLoad('stalled')];
    under('Acknowledgement p99 at 10,000 spans a second', 25, 'ms', ours.ackP99, peer.ackP99);
    under('The same with the judge stalled', 25, 'ms', stalled.ackP99);
    under('Peak memory at that load', 200, 'MB', ours.peakMb, peer.peakMb);
    under('Peak memory with the judge stalled', 300, 'MB', stalled.peakMb);
  },
  async outage() {
    under('Peak memory at that load with the exporter and the judge down', 300, 'MB', await outageMemory('paced'));
    under('The same, flooded', 300, 'MB', await outageMemory('flooded'));
  },
  async idle() {
    const [ours, peer] = [await idle('ours'), await idle('peer')];
    under('Idle memory', 100, 'MB', ours.idleMb, peer.idleMb);
    under('Start to ready', 500, 'ms', ours.startMs, peer.startMs);
  },
  async scaling() {
    for (const [name, settingAt] of Object.entries(SCALINGS)) {
      const [small, large] = [await microsecondsPerSpan(settingAt(1)), await microsecondsPerSpan(settingAt(10))];
      row(
        `CPU per span by ${name}`,
        `${whole(small)} and ${whole(large)} µs`,
        '',
        'flat (within 25%)',
        large <= 1.25 * small,
      );
    }
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(', ')}`);
console.log(`${cpus().length} x ${cpus()[0]!.model}, Node ${process.version}\n`);
console.log('| Measure | Turnmark | Peer | Target | |\n|---|---|---|---|---|');
for (const name of names) await PARTS[name]!();
