import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../../api/client.ts';
import { loadConfig, type Config } from '../../config/load.ts';
import { UserError } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import { addOutcome, emptyTally, summarize, type Summary } from '../../model/stats.ts';
import { startSidecar } from '../../sidecar/sidecar.ts';
import { print, printJson, type GlobalOptions } from '../output.ts';
import { describeResults, printStarted } from '../serve/display.ts';
import { stopOnSignal } from '../serve/stop.ts';
import { formatSummaries } from '../table.ts';
import { startAgent } from './agent.ts';
import { SCENES, type Scene } from './script.ts';
import { everydayScene } from './traffic.ts';

const FIRST_ROUND_PAUSE_MS = 300;
/** Enough everyday turns for a finding to stand out from chance. These are sent quickly, and later ones slowly. */
const RUSH = { turns: 400, pauseMs: 10 };
const LATER_PAUSE_MS = 1000;

function summariesOf(results: Result[]): [string, Summary][] {
  return [...Map.groupBy(results, ({ criterion }) => criterion.name)].map(([name, ofEvaluator]) => {
    const tally = emptyTally();
    for (const { outcome, probability } of ofEvaluator) addOutcome(tally, outcome, probability);
    return [name, summarize(tally)];
  });
}

function demoConfig({ config: file, once }: GlobalOptions & { once?: boolean }): Config {
  const config = loadConfig(file);
  const { receivers, admin } = config;
  if (!receivers.http || receivers.http.tls) {
    throw new UserError('invalid_config', 'The sample agent needs receivers.http, without TLS.');
  }
  if (!config.file) config.dimensions = ['app.locale'];
  // Nobody else will connect, so the usual ports need not be free.
  if (once && !config.file)
    for (const listener of [receivers.http, receivers.grpc, admin]) if (listener) listener.listen.port = 0;
  return config;
}

export async function demo(options: GlobalOptions & { once?: boolean }): Promise<void> {
  const config = demoConfig(options);
  const isJson = options.output === 'json';
  const starting = startSidecar(config);
  const interrupted = new AbortController();
  const stopped = stopOnSignal(starting, () => interrupted.abort());
  const sidecar = await starting;
  if (!options.once || !isJson) printStarted(sidecar, config, options);

  const firstRound: Result[] = [];
  const shown = new Set<string>();
  let isSummarized = false;
  sidecar.pipeline.recorder.on('results', (recorded) => {
    for (const {
      stored: { turn },
      results,
    } of recorded) {
      if (isSummarized) return;
      firstRound.push(...results);
      if (isJson) continue;
      if (!shown.has(turn.traceId)) print(`\n${turn.traceId}\n  User:   ${turn.query}\n  Agent:  ${turn.response}`);
      print(`  Scores: ${describeResults(results)}`);
      for (const { criterion, outcome } of results)
        if (outcome.status === 'scored' && !outcome.passed)
          print(`          ${criterion.name}: ${outcome.explanation}`);
      shown.add(turn.traceId);
    }
  });

  const { http } = config.receivers;
  const agent = startAgent(sidecar.urls.http!, http ? http.token : undefined);
  const pause = (ms: number): Promise<unknown> => sleep(ms, undefined, { signal: interrupted.signal }).catch(() => {});
  const play = async (scenes: Scene[], pauseMs: number): Promise<void> => {
    for (const scene of scenes) {
      if (interrupted.signal.aborted) return;
      await agent.play(scene);
      await pause(pauseMs);
    }
  };

  await play(SCENES, options.once ? 0 : FIRST_ROUND_PAUSE_MS);
  await sidecar.pipeline.drain(60_000);
  isSummarized = true;
  const summaries = summariesOf(firstRound);
  const leftover = `The sample's turns stay in ${config.data_dir}, and count in its reports. Score your own agent from another folder.`;
  if (!isJson) print(`\n${formatSummaries(summaries)}\n\n${leftover}`);
  else if (options.once) printJson({ turns: SCENES.length, evaluators: Object.fromEntries(summaries) });

  if (!options.once) {
    if (!isJson)
      print(`\nThe agent now serves everyday traffic, with a fault in it. Watch it at ${sidecar.urls.admin}.`);
    await play(Array.from({ length: RUSH.turns }, everydayScene), RUSH.pauseMs);
    await sidecar.pipeline.drain(10_000);
    if (!isJson && !interrupted.signal.aborted) {
      const { findings } = await createClient({ endpoint: sidecar.urls.admin, token: config.admin.token }).getFindings({
        range: '15m',
      });
      for (const { summary } of findings.slice(0, 1)) print(`\nFinding: ${summary}`);
      print('\nThe agent plays on. Stop with Ctrl-C.');
    }
    while (!interrupted.signal.aborted) await play([everydayScene()], LATER_PAUSE_MS);
  }
  await agent.stop();
  await (options.once ? sidecar.stop() : stopped);
}
