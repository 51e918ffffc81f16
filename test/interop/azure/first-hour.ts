// The steps that both guides share, around the app of one recipe.
import assert from 'node:assert/strict';
import { BESIDE, blocksOf } from './guide.ts';
import { askQuickly, azure, run, save, startApp, startTurnmark } from './machine.ts';
import { allScored, assertJoined, assertLabelled, assertSampled, scores } from './rows.ts';

export async function followGuide(page: string, appScript: string, count: number) {
  const { yaml, sh } = blocksOf(page, 'Start Turnmark');
  save('turnmark.yaml', yaml[0]);
  await startTurnmark(sh[0]);
  const stop = await startApp(appScript);
  await askQuickly(count);
  await allScored();
  assertJoined();
  assertLabelled();
  const explain = blocksOf(page, 'See the scores').sh[0];
  assert.match(await run(explain.replace('TRACE_ID', scores()[0].traceId)), /response_finished/);
  return stop;
}

/** First with the distro's own sampling, and then with the guide's setting that keeps every trace. */
export async function followGuideBesideDistro(appScript: string) {
  const stop = await followGuide(BESIDE, appScript, 300);
  assertSampled();
  await stop();
  azure.envelopes.length = 0;
  await startApp(blocksOf(BESIDE, 'Turns that the distro drops').sh[0] + appScript);
  await askQuickly(60);
  await allScored();
  assertJoined();
  assert.ok(scores().length > 60 && scores().every(({ probability }) => probability === 1));
}
