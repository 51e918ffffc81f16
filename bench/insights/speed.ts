// Times search, findings, topics and activity over HTTP, on many turns with made-up text.
// node bench/insights/speed.ts [TURNS] [sqlite|postgres]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '../../scripts/postgres/server.ts';
import { loadConfig } from '../../src/config/load.ts';
import { Indexer } from '../../src/insights/indexer.ts';
import type { Result } from '../../src/model/result.ts';
import { DAY_MS } from '../../src/model/time.ts';
import { createTurn } from '../../src/model/turn.ts';
import { sql } from '../../src/store/database/sql.ts';
import type { TurnWrite } from '../../src/store/results/batch.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import { openStore } from '../../src/store/store.ts';
import { BIN } from '../../test/support/cli.ts';
import { seededRandom } from '../../test/support/random.ts';

const turns = Number(process.argv[2] ?? 1_000_000);
const engine = process.argv[3] ?? 'sqlite';
const REPEATS = 5;
const SPAN_MS = 6 * DAY_MS;
const CHECKS = ['pii_leak', 'tool_loop', 'claims_supported'];

const random = seededRandom(1);
const below = (count: number): number => Math.floor(random() * count);
/** The word of this rank. Ranks follow Zipf's law, as in a language. */
const word = (rank: number): string =>
  `w${Array.from(rank.toString(26), (digit) => String.fromCharCode(97 + Number.parseInt(digit, 26))).join('')}o`;
const words = (count: number): string =>
  Array.from({ length: count }, () => word(Math.floor(20_000 ** random()))).join(' ');
const traceIdOf = (index: number): string =>
  (Math.imul(index, 2_654_435_761) >>> 0).toString(16).padStart(8, '0').repeat(4);

function writeOf(index: number, time: number): TurnWrite {
  const [subject, locale, spanId] = [below(40), ['en', 'en', 'de', 'fr', 'nl'][below(5)]!, traceIdOf(index).slice(16)];
  const turn = createTurn({
    traceId: traceIdOf(index),
    spanId,
    answerSpanId: spanId,
    startTime: time - 500 - below(2000),
    endTime: time,
    serviceName: 'support',
    model: below(3) === 0 ? 'large' : 'small',
    conversationId: `conversation-${index >> 2}`,
    userId: `user-${(index >> 2) % 50_000}`,
    responseId: `response-${index}`,
    dimensions: { 'app.locale': locale },
    query: `${word(30_000 + 2 * subject)} ${word(30_001 + 2 * subject)} ${words(6)}`,
    response: words(30),
    context: [`Document ${below(2000)}`],
    toolCalls:
      below(2) === 0
        ? []
        : [{ id: null, name: `tool_${below(8)}`, arguments: {}, result: {}, failed: below(50) === 0 }],
  });
  const results = [...CHECKS, ...(below(30) === 0 ? ['groundedness'] : [])].map((name): Result => {
    const isJudged = name === 'groundedness';
    const passed =
      random() > (isJudged && locale === 'nl' ? 0.15 : name === 'claims_supported' && subject === 3 ? 0.2 : 0.03);
    const scale = { type: 'boolean', min: 0, max: 1, direction: 'increase', threshold: 1 } as const;
    const criterion = {
      name,
      evaluator: `builtin.${name}`,
      version: '1',
      fingerprint: name,
      scale,
      judgeModel: isJudged ? 'judge' : null,
    };
    const outcome = { status: 'scored', score: Number(passed), passed, explanation: 'A made-up score.' } as const;
    return { id: '', evalName: 'support', criterion, outcome, probability: isJudged ? 1 / 30 : 1, time };
  });
  return { turn, receivedAt: time, usedSpanIds: [spanId], results: [{ results }], pending: [] };
}

async function fill(file: string): Promise<void> {
  const config = loadConfig(file);
  await using store = await openStore(config);
  const database = store.database(RESULTS);
  const writer = new ResultWriter(database, 'benchmark');
  const start = Date.now() - SPAN_MS;
  for (let at = 0; at < turns; at += 2000) {
    const indexes = Array.from({ length: Math.min(2000, turns - at) }, (_, offset) => at + offset);
    await writer.write(indexes.map((index) => writeOf(index, Math.round(start + (index / turns) * SPAN_MS))));
  }
  const before = process.cpuUsage();
  await new Indexer(database, config.index, undefined).catchUp(Infinity);
  const { user, system } = process.cpuUsage(before);
  console.log(`Indexing took ${Math.round((user + system) / turns)} µs of Turnmark's CPU a turn.`);
  // PostgreSQL does this by itself within a minute or so.
  if (store.isShared) await database.run(sql`ANALYZE`);
}

const REQUESTS: Record<string, string> = {
  'A common word': `turns?q=${word(1)}`,
  'A rare word': `turns?q=${word(19_000)}`,
  'A phrase of two common words': `turns?q=${word(2)}+${word(3)}`,
  'A phrase of two middling words': `turns?q=${word(40)}+${word(55)}`,
  'A phrase of common words that no turn has': `turns?q=${[9, 3, 8, 2, 7, 5, 6].map(word).join('+')}`,
  'A phrase among failed turns of one locale and day': `turns?q=${word(50)}&status=failed&app.locale=nl&to=${Date.now() - 5 * DAY_MS}`,
  'A trace id': `turns?q=${traceIdOf(77)}`,
  'A user id': 'turns?q=user-77',
  'A conversation': 'turns?conversation_id=conversation-77',
  'A topic': 'turns?topic=3',
  'A failing tool, among failed turns': 'turns?tool_error=tool_3&status=failed&evaluator=pii_leak',
  'Findings, 7 days': 'findings?range=7d',
  'Findings, 1 hour': 'findings?range=1h',
  'Topics, 7 days': 'topics?range=7d',
  'Activity by locale, 7 days': 'activity?range=7d&split=app.locale',
};

await using cleanUp = new AsyncDisposableStack();
const folder = cleanUp.adopt(mkdtempSync(join(tmpdir(), 'turnmark-bench-')), (path) =>
  rmSync(path, { recursive: true }),
);
const postgres = engine === 'postgres' ? cleanUp.adopt(await startPostgres(), (server) => server.remove()) : undefined;
writeFileSync(
  join(folder, 'turnmark.yaml'),
  JSON.stringify({ data_dir: folder, store: postgres && { url: postgres.url } }),
);
await fill(join(folder, 'turnmark.yaml'));
const ui = spawn(process.execPath, [BIN, 'ui', '--port', '0', '-o', 'json'], { cwd: folder });
cleanUp.defer(async () => {
  ui.kill();
  await once(ui, 'close');
});
const { url } = JSON.parse(String(await once(ui.stdout, 'data')));
console.log(`| ${turns} turns in ${engine}, median of ${REPEATS} | ms | Found |\n|---|---|---|`);
for (const [label, request] of Object.entries(REQUESTS)) {
  const times: number[] = [];
  let body: Record<string, unknown[]> = {};
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const start = performance.now();
    body = await (await fetch(`${url}/api/v1/${request}`)).json();
    times.push(Math.round(performance.now() - start));
  }
  const found = body.items ?? body.findings ?? body.topics ?? body.groups;
  if (!found) throw new Error(`${request}: ${JSON.stringify(body)}`);
  console.log(`| ${label} | ${times.sort((a, b) => a - b)[REPEATS >> 1]} | ${found.length} |`);
}
