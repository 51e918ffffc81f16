// A FastAPI app with Azure Monitor's Python distro, taken from unscored to scored by the README alone.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { until } from '../../../support/server.ts';
import { appWith, blocksOf } from '../guide.ts';
import { api, ask, askQuickly, azure, HARD, liveMetrics, save, startApp, startTurnmark } from '../machine.ts';
import { allScored, assertJoined, modelCalls, scores } from '../rows.ts';

const { sh, python } = blocksOf('README.md', 'If the app already uses Azure Monitor');
await startTurnmark(sh[0]);

save('app.py', appWith('support_app.py', {}));
const stop = await startApp('python app.py');
// The sampler may drop any one request.
await until(async () => {
  await Promise.all([ask('When?'), setTimeout(500)]);
  return modelCalls().length > 0 && liveMetrics.length > 0;
});
assert.equal((await api('status')).received_items, 0);
await stop();
azure.envelopes.length = liveMetrics.length = 0;

save('app.py', appWith('support_app.py', { 'set-up': python[0] }));
await startApp(`${sh[1]}python app.py`);

// The agent is right when it is quiet, and mostly wrong under load, when the distro keeps few of its traces.
const [QUIET, BUSY] = [40, 600];
for (let count = 0; count < QUIET; count++) await Promise.all([ask('When?'), setTimeout(250)]);
await askQuickly(BUSY, (index) => (index % 10 === 0 ? 'When?' : HARD));
await allScored();
assertJoined();
assert.ok(
  liveMetrics.some((body) => body.includes('/chat')),
  'Live Metrics shows no request.',
);

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const kept = scores();
const truth = (QUIET + BUSY / 10 + 1) / (QUIET + BUSY + 1);
const turns = sum(kept.map(({ probability }) => 1 / probability));
const weighted = sum(kept.map(({ passed, probability }) => Number(passed) / probability)) / turns;
const unweighted = kept.filter(({ passed }) => passed).length / kept.length;
const error =
  Math.sqrt(sum(kept.map(({ passed, probability: p }) => ((1 - p) * (Number(passed) - truth) ** 2) / p ** 2))) / turns;
const rates = new Set(kept.map(({ probability }) => probability)).size;
console.error({ kept: kept.length, rates, turns, truth, weighted, error, unweighted });
assert.ok(rates > 2, "The sampler's rate did not vary.");
assert.ok(Math.abs(weighted - truth) < 4.5 * error, 'The weighted rate is not the true one.');
assert.ok(Math.abs(weighted - truth) < Math.abs(unweighted - truth), 'Weighting did not help.');

const { evals } = await api('overview');
const shown = evals[0].evaluators.find(({ name }) => name === 'response_finished');
assert.ok(Math.abs(shown.pass_rate - weighted) < 1e-3, `The dashboard shows ${shown.pass_rate}.`);
process.exit(0);
