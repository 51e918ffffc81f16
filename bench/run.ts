// Measures the built sidecar and its peers side by side, and prints the table in docs/performance.md.
// `npm run bench -- plain turns` runs only the named parts.
// `--conversations FILE` names the recorded conversations. `--format` says how the
// long agents repeat their history: attribute, body, indexed or logs.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { releasedBinary } from '../scripts/release.ts';
import { idle, outageMemory, timeToScore, underLoad } from './sidecar/latency.ts';
import { LONG_AGENTS, longAgents } from './sidecar/long-agents.ts';
import { recordedRequests } from './sidecar/recorded.ts';
import { microsecondsPerSpan, SCALINGS } from './sidecar/scaling.ts';
import { compare, COMPARISONS, NO_INDEX } from './sidecar/throughput.ts';
import { FIVE_CHECKS, turnCosts, type Side } from './sidecar/turns.ts';
import { requests } from './sidecar/workload.ts';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    conversations: { type: 'string' },
    format: { type: 'string', default: 'attribute' },
  },
});

function besideRelease(config: object): Side[] {
  return [{ config: { ...config, index: NO_INDEX } }, { config, bin: releasedBinary() }];
}

const whole = (value: number): string => Number(value.toPrecision(3)).toLocaleString('en');

function row(measure: string, ours: string, peer: string, target: string, isMet: boolean): void {
  console.log(`| ${measure} | ${ours} | ${peer} | ${target} | ${isMet ? 'met' : '**missed**'} |`);
}

function times(measure: string, ours: number, peer: number, goal: number): void {
  row(measure, `${whole(ours)} (${(ours / peer).toFixed(2)}x)`, whole(peer), `${goal}x`, ours >= goal * peer);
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
        times(`${comparison.label}, spans per CPU-second`, ours, peer, comparison.goal);
      },
    ]),
  ),
  async turns() {
    const [ours, peer] = await turnCosts(besideRelease({ evals: FIVE_CHECKS }), requests(), 400);
    const rate = ours!.turnsPerCpuSecond;
    const measure = 'Synthetic turns under five checks (peer: 0.1.0), turns per CPU-second';
    times(measure, rate, peer!.turnsPerCpuSecond, 1);
    row('The same against a fixed target', whole(rate), '', '5,000', rate >= 5000);
  },
  async recorded() {
    if (!options.conversations) return console.error('The recorded rows need --conversations FILE.');
    const sides = [{ config: {} }, ...besideRelease({ evals: FIVE_CHECKS })];
    const [byDefault, ours, peer] = await turnCosts(sides, recordedRequests(options.conversations), 200);
    const measure = 'Recorded turns under five checks (peer: 0.1.0), turns per CPU-second';
    times(measure, ours!.turnsPerCpuSecond, peer!.turnsPerCpuSecond, 2);
    under('Their disk a turn', 10, 'kB', ours!.diskBytes / 1000, peer!.diskBytes / 1000);
    const figures = `${whole(byDefault!.turnsPerCpuSecond)}; ${whole(byDefault!.diskBytes / 1000)} kB a turn`;
    console.log(`| Recorded turns under the default eval, turns per CPU-second | ${figures} | | | |`);
  },
  async agents() {
    const { runs, calls, historyBytes } = LONG_AGENTS;
    const { scored, peakMb, cpuSeconds, sentBytes } = await longAgents(options.format as 'attribute');
    const measure = `${runs} concurrent runs of ${calls} calls, with histories growing to ${historyBytes / 1000} kB`;
    const figures = `${scored} scored whole; peak ${whole(peakMb)} MB; ${whole(cpuSeconds)} CPU-seconds for ${whole(sentBytes / 1e9)} GB`;
    row(measure, figures, '', 'all, under 512 MiB', scored === runs && peakMb * 1e6 < 512 * 2 ** 20);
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
  // One row of `load`, in a third of the time.
  async memory() {
    under('Peak memory at 10,000 spans a second', 350, 'MB', (await underLoad('ours')).peakMb);
  },
  async load() {
    const [ours, peer, stalled] = [await underLoad('ours'), await underLoad('peer'), await underLoad('stalled')];
    under('Acknowledgement p99 at 10,000 spans a second', 25, 'ms', ours.ackP99, peer.ackP99);
    under('The same with the judge stalled', 25, 'ms', stalled.ackP99);
    under('Peak memory at that load', 350, 'MB', ours.peakMb, peer.peakMb);
    under('Peak memory with the judge stalled', 350, 'MB', stalled.peakMb);
  },
  async outage() {
    under('Peak memory at that load with the exporter and the judge down', 350, 'MB', await outageMemory('paced'));
    under('The same, flooded', 350, 'MB', await outageMemory('flooded'));
  },
  async idle() {
    const [ours, peer] = [await idle('ours'), await idle('peer')];
    under('Idle memory', 150, 'MB', ours.idleMb, peer.idleMb);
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

const names = positionals.length > 0 ? positionals : Object.keys(PARTS).filter((name) => name !== 'memory');
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(', ')}`);
console.log(`${cpus().length} x ${cpus()[0]!.model}, Node ${process.version}\n`);
console.log('| Measure | Turnmark | Peer | Target | |\n|---|---|---|---|---|');
for (const name of names) await PARTS[name]!();
