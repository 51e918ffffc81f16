import { join } from 'node:path';
import { loadConfig } from '../../src/config/load.ts';
import { evalSchema } from '../../src/config/sections/eval.ts';
import { turnsFromSource } from '../../src/jobs/runs/sources/index.ts';
import { jsonToProtobuf } from '../../src/otlp/from-json.ts';
import { loadCaptures } from '../support/captures.ts';
import { tempDir } from '../support/cli.ts';
import { createAssembler, inspectionOf, recordsOf } from '../support/turns.ts';
import { RESOURCE_ID, startLogsApi } from '../schedule/logs-api.ts';

const HOUR = 3_600_000;
const iso = (time: number) => new Date(time).toISOString();
export const around = (time: number) => ({ start_time: iso(time - HOUR), end_time: iso(time + HOUR) });

/** A Logs API, and a function that reads turns from it as a run does. */
export async function startHistory(settings: object = {}) {
  const api = await startLogsApi();
  const file = join(tempDir({ 'turnmark.yaml': { history: { endpoint: api.url }, ...settings } }), 'turnmark.yaml');
  const config = loadConfig(file, {});
  const notes: string[] = [];
  const read = (source: object, window?: { from: number; to: number }, data_mapping?: object) => {
    const definition = evalSchema.parse({
      name: 'history',
      source: { type: 'app_insights', resource_id: RESOURCE_ID, ...source },
      evaluators: [{ evaluator: 'builtin.relevance', data_mapping }],
    });
    return Array.fromAsync(
      turnsFromSource({ config, definition, window, now: Date.now(), note: (text) => notes.push(text) }),
    );
  };
  return { api, read, notes };
}

export const protobufCaptures = () =>
  loadCaptures().map(({ name, bodies }) => ({
    name,
    bodies: bodies.map(({ signal, isJson, bytes }) => ({
      signal,
      bytes: isJson ? jsonToProtobuf(signal, bytes.toString()) : bytes,
    })),
  }));

type Capture = ReturnType<typeof protobufCaptures>[number];

const comparable = (turns: any[]) =>
  turns
    .toSorted((a, b) => a.answerSpanId.localeCompare(b.answerSpanId))
    .map((turn) => ({ ...inspectionOf(turn), skip_reason: turn.skip?.reason, answer: turn.answerSpanId }));

/** Azure keeps 8,192 characters of an ordinary property, so only the start of a longer system prompt can come back. */
function isSame(key: string, live: any, past: any) {
  const isCut = key === 'system' && live?.length > 8192;
  return isCut ? past?.slice(0, 8000) === live.slice(0, 8000) : JSON.stringify(live) === JSON.stringify(past);
}

/** By capture, the fields in which the turns that are read from its envelopes differ from those that it gives live. */
export async function differencesFromLive(captures: Capture[], envelopesOf: (capture: Capture) => any[], options = {}) {
  const { api, read } = await startHistory();
  const differences: Record<string, string> = {};
  for (const capture of captures) {
    const assembler = createAssembler();
    for (const body of capture.bodies) assembler.add(recordsOf(body), { offset: 0, now: 0 });
    const live = comparable(assembler.closeAll().map(({ turn }) => turn));
    api.rows = [];
    api.ingest(envelopesOf(capture), options);
    const past = comparable(await read(around(Date.parse(api.rows[0].timestamp))));
    const differs = (key: string) => live.some((turn, at) => !isSame(key, turn[key], past[at][key]));
    const fields = past.length === live.length ? Object.keys(live[0] ?? {}).filter(differs) : ['turns'];
    if (fields.length > 0) differences[capture.name] = fields.join();
  }
  return differences;
}
