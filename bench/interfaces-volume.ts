// The parts of interfaces.ts whose input is many small things.
import { createClient } from '../src/api/client.ts';
import { tempDir } from '../test/support/cli.ts';
import { startServer, until } from '../test/support/server.ts';
import { chats, RULE, sentence, times } from './interfaces-inputs.ts';
import { commandsIn, postgres, SCALES, score, serve, timed, traces } from './interfaces-timing.ts';
import { storeSection } from '../test/support/stores.ts';
import { chatSpans, encodeSpans } from '../test/support/otlp.ts';

const TURNS = 20_000;
const TURNS_PER_REQUEST = 100;
const uses = (...names: string[]) => names.map((evaluator) => ({ evaluator }));
const jsonLines = (rows: object[]): string => rows.map((row) => JSON.stringify(row)).join('\n');

const requestsOf = (turns: object[][]) =>
  times(turns.length / TURNS_PER_REQUEST, (at) =>
    traces(turns.slice(at * TURNS_PER_REQUEST, (at + 1) * TURNS_PER_REQUEST).flat()),
  ).flat();

const VIEWS = `findings; findings?dimensions={"app.locale":"l0"}; topics; activity?split=app.tenant; agreement; choices
  overview?range=24h&split=app.tenant; overview?range=1h&split=app.tenant; turns?q=where+is+my; turns?q=no+such+phrase
  turns?user=user-3; turns?conversation_id=chat-7; turns?topic=1; turns?feedback=negative; turns?disputed=true
  turns?app.tenant=none; turns?tool_error=search`.split(/; |\n\s+/);

/** 20,000 turns under the default checks, with dimensions and feedback, and all that reads or removes them. */
export async function traffic(): Promise<void> {
  for (const scale of SCALES) {
    const turns = chats(TURNS * scale);
    const evals = [{ name: 'past', source: { type: 'traces', max_traces: turns.length }, evaluators: uses('rule') }];
    const cwd = tempDir({ 'evals/azure.eval.yaml': { evals } });
    const sidecar = await serve({ judge: {}, dimensions: ['app.locale', 'app.tenant'], evaluators: [RULE] }, cwd);
    const client = createClient({ endpoint: sidecar.urls.admin });
    const bodies = requestsOf(turns);
    await timed(sidecar, 'traffic: scoring and indexing', async () => {
      await score(sidecar, bodies, turns.length);
      await until(async () => (await client.getFindings({ evaluator: 'secret_leak' })).unindexed === 0, 300_000);
    });
    await timed(sidecar, 'traffic: feedback on a twentieth of the turns', async () => {
      for (let at = 0; at < turns.length; at += 20)
        await client.addFeedback({ trace_id: turns[at]![0].traceId, value: at % 3 > 0, comment: sentence() });
    });
    await client.getChoices({});
    for (const view of VIEWS) {
      await timed(sidecar, `view: ${view}`, async () => {
        const response = await fetch(`${sidecar.urls.admin}/api/v1/${view}`);
        if (!response.ok) throw new Error(await response.text());
      });
    }
    const run = commandsIn(cwd, { TRACE: turns[0]![0].traceId });
    await run('report');
    await run('explain TRACE', 'traffic: explain');
    await run('eval run start --eval past', 'traffic: a run over every trace');
    await run('eval dataset add failed --eval default --limit 500', 'traffic: dataset add, 500 turns');
    await timed(sidecar, 'traffic: deleting a conversation', () =>
      client.deleteConversation({ conversation_id: 'chat-7' }),
    );
    await timed(sidecar, 'traffic: deleting a user with a tenth of the turns', () =>
      client.deleteUser({ user_id: 'user-3' }),
    );
    await sidecar.stop();
  }
  if (postgres) await storeImport(postgres.url);
}

async function storeImport(url: string): Promise<void> {
  for (const scale of SCALES) {
    const sidecar = await serve({ judge: {}, store: undefined, dimensions: ['app.locale'] });
    const turns = chats((TURNS / 2) * scale);
    await score(sidecar, requestsOf(turns), turns.length);
    await sidecar.stop();
    const cwd = tempDir({ 'turnmark.yaml': { store: storeSection(url) } });
    await commandsIn(cwd, { FOLDER: sidecar.dataDir })('store import FOLDER', 'turnmark store import, 10,000 turns');
  }
}

const ECHO = `for await (const line of (await import('node:readline')).createInterface(process.stdin))
  console.log(JSON.stringify({ response: JSON.parse(line).query }));`;

/** An agent that answers with the question, and sends the trace that it was asked to continue. */
function tracedAgent(otlpUrl: () => string): ReturnType<typeof startServer> {
  return startServer(async ({ headers }, body, response) => {
    const [, traceId, parentSpanId] = String(headers.traceparent).split('-');
    const { query } = JSON.parse(body.toString());
    const [call, root] = chatSpans({ traceId, query, response: query });
    const spans = encodeSpans([call, { ...root, parentSpanId }]);
    await fetch(`${otlpUrl()}/v1/traces`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-protobuf' },
      body: spans,
    });
    response.end(query);
  });
}

/** Runs that ask an agent: 2,000 rows, or scripts of 100 messages. */
export async function conversations(): Promise<void> {
  for (const scale of SCALES) {
    const evaluators = uses('builtin.pii_leak', 'builtin.user_frustration', 'rule');
    const over = (name: string, file: string, target: string) => ({
      name,
      source: { type: 'local', file },
      target: { name: target },
      evaluators,
    });
    const evals = [
      over('rows', 'rows.jsonl', 'echo'),
      over('scripts', 'scripts.jsonl', 'echo'),
      over('traced', 'rows.jsonl', 'traced'),
    ];
    const cwd = tempDir({
      'echo.mjs': ECHO,
      'rows.jsonl': jsonLines(times(2000 * scale, () => ({ query: sentence() }))),
      'scripts.jsonl': jsonLines(times(20, () => ({ turns: times(100 * scale, sentence) }))),
    });
    const agent = await tracedAgent(() => sidecar.urls.http);
    const targets = {
      echo: { command: [process.execPath, 'echo.mjs'], keep_alive: true },
      traced: { url: agent.url, body: { query: '{{item.query}}' }, telemetry: 'otlp', concurrency: 64 },
    };
    const sidecar = await serve({ evals, targets, evaluators: [RULE] }, cwd);
    const run = commandsIn(cwd);
    const commands = `start --eval rows; start --eval rows --rescore previous; start --eval rows --repeat 3
      start --eval scripts; output show 1 --eval scripts; start --eval traced`;
    for (const command of commands.split(/; |\n\s+/)) await run(`eval run ${command}`);
    const client = createClient({ endpoint: sidecar.urls.admin });
    const evaluate = (count: number) => {
      const turns = times(count, () => ({ query: sentence(), response: sentence() }));
      return client.evaluateRow({ row: { turns }, evaluators: ['pii_leak', 'user_frustration'] });
    };
    await evaluate(1);
    await timed(sidecar, 'route: evaluateRow, a script of 100 messages', () => evaluate(100 * scale));
    await Promise.all([sidecar.stop(), agent.close()]);
  }
}
