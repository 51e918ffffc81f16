// The CPU cost of each step of the export stage, beside a relay made of a generated decoder and Microsoft's mappers.
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { gzipSync } from 'node:zlib';
import { Mapper } from '../../src/export/app-insights/mapper.ts';
import { dropRules } from '../../src/export/content/drop.ts';
import { openPseudonyms } from '../../src/export/content/pseudonyms.ts';
import { redactRules } from '../../src/export/content/redact.ts';
import { rewrite } from '../../src/export/content/rewrite.ts';
import { compress } from '../../src/export/endpoint.ts';
import { encodeResults } from '../../src/export/results.ts';
import { checkedPayload } from '../../src/otlp/payload.ts';
import { microsoftEnvelopes } from '../../test/support/microsoft-mappers.ts';
import { ALL_SHAPES, sampleResult, sampleTurn } from '../../test/support/results.ts';
import { INSTRUMENTATION_KEY } from '../../test/support/sinks.ts';
import { requests as workload } from '../sidecar/workload.ts';

const pseudonym = await openPseudonyms('benchmark', '');
const [DROP, REDACT] = [dropRules(pseudonym), redactRules(pseudonym)];
const WARM_UP_PASSES = 8;
const PASSES = 9;
const TURNS = 64;
const SPANS_PER_REQUEST = 512;

const requests = workload({ spansPerRequest: SPANS_PER_REQUEST })
  .take(24)
  .map(({ body }) => body)
  .toArray();
const mapper = new Mapper(INSTRUMENTATION_KEY);
const ours = (request: Buffer) => mapper.map('traces', request)[0].bytes;
const theirs = (request: Buffer) => Buffer.from(JSON.stringify(microsoftEnvelopes('traces', request)));
const { resource } = sampleTurn();
const criteria = Array.from({ length: 4 }, () => sampleResult().criterion);
const scoredTurns = Array.from({ length: TURNS }, () => ({
  turn: sampleTurn({ resource }),
  results: criteria.map((criterion) => sampleResult({ criterion })),
  settings: ALL_SHAPES,
}));

const steps: [name: string, run: (request: Buffer) => unknown, units?: number][] = [
  ['Envelopes: Turnmark', ours],
  ['Envelopes: relay', theirs],
  ['Envelopes and gzip: Turnmark', (request) => compress(ours(request))],
  ['Envelopes and gzip: relay, default level', (request) => gzipSync(theirs(request))],
  ['Envelopes and gzip: relay, level 1', (request) => compress(theirs(request))],
  ['content: drop', (request) => rewrite(checkedPayload('traces', request), DROP)],
  ['content: redact', (request) => rewrite(checkedPayload('traces', request), REDACT)],
  ['Four results in three shapes (per turn)', () => encodeResults(scoredTurns), TURNS],
];

/** The median over several passes, in microseconds of CPU for each unit. */
async function measure(run: (request: Buffer) => unknown, units = SPANS_PER_REQUEST): Promise<number> {
  const costs: number[] = [];
  for (let pass = -WARM_UP_PASSES; pass < PASSES; pass++) {
    const before = process.cpuUsage();
    for (const request of requests) await run(request);
    const { user, system } = process.cpuUsage(before);
    if (pass >= 0) costs.push((user + system) / requests.length / units);
  }
  return costs.toSorted((a, b) => a - b)[PASSES >> 1];
}

const chosen = steps.find(([name]) => name === process.argv[2]);
if (chosen) {
  console.log((await measure(chosen[1], chosen[2])).toFixed(1));
} else {
  const spanBytes = Math.round(requests[0].length / SPANS_PER_REQUEST);
  console.log(`${cpus()[0].model}, Node ${process.version}, ${spanBytes} bytes a span\n`);
  console.log('| Step | µs of CPU per span |\n|---|---|');
  for (const [name] of steps) {
    // A process for each step, so that none pays for collecting another's garbage.
    console.log(
      `| ${name} | ${execFileSync(process.execPath, [import.meta.filename, name])
        .toString()
        .trim()} |`,
    );
  }
}
