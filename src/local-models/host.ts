// The child process that runs the models. A fault in the native runtime ends only this process, and its memory is
// given back when it ends. The argument is the models folder.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants, setPriority } from 'node:os';
import { join, resolve } from 'node:path';
import { createBirpc } from 'birpc';
import { installedModel, RUNTIME, WEIGHTS, type InstalledModel } from './installed.ts';

// The little that is used of the two packages, which are not installed with Turnmark.
interface Encoding {
  ids: number[];
  token_type_ids?: number[];
}
interface Tokenizer {
  encode(text: string, options: { text_pair?: string; return_token_type_ids: boolean }): Encoding;
}
interface Session {
  inputNames: string[];
  outputNames: string[];
  run(inputs: Record<string, unknown>): Promise<Record<string, { data: Float32Array; dims: number[] }>>;
}
interface Runtime {
  InferenceSession: { create(file: string, options: object): Promise<Session> };
  Tensor: new (type: 'int64', data: BigInt64Array, dims: number[]) => unknown;
}

interface Model {
  tokenizer: Tokenizer;
  session: Session;
  config: { id2label?: Record<string, string> };
}

/** Two probabilities. The remainder of 1 is the chance that the premise says nothing either way. */
export interface Entailment {
  entailed: number;
  contradicted: number;
}

export interface Timed<Value> {
  value: Value;
  /** Without the time to load the model. */
  cpuMs: number;
}

const MOST_TOKENS = 256;
/** Far more than `MOST_TOKENS` can hold, and short enough to tokenize at once. */
const MOST_CHARACTERS = 4000;

const dir = resolve(process.argv[2]!);
const require = createRequire(join(process.argv[3]!, RUNTIME, 'package.json'));
const models = new Map<string, Promise<Model>>();

async function load({ task, sha256 }: InstalledModel): Promise<Model> {
  if (installedModel(dir, task)?.sha256 !== sha256) throw new Error('It was replaced or removed. Restart Turnmark.');
  const json = <Value>(name: string): Value => JSON.parse(readFileSync(join(dir, task, name), 'utf8')) as Value;
  const tokenizers = require('@huggingface/tokenizers') as { Tokenizer: new (...files: object[]) => Tokenizer };
  const { InferenceSession } = require('onnxruntime-node') as Runtime;
  const options = { intraOpNumThreads: 1, interOpNumThreads: 1, logSeverityLevel: 4 };
  return {
    tokenizer: new tokenizers.Tokenizer(json('tokenizer.json'), json('tokenizer_config.json')),
    session: await InferenceSession.create(join(dir, task, WEIGHTS), options),
    config: json('config.json'),
  };
}

async function timed<Value>(installed: InstalledModel, work: (model: Model) => Promise<Value>): Promise<Timed<Value>> {
  if (!models.has(installed.task)) models.set(installed.task, load(installed));
  const model = await models.get(installed.task)!;
  const before = process.cpuUsage();
  const value = await work(model);
  const { user, system } = process.cpuUsage(before);
  return { value, cpuMs: (user + system) / 1000 };
}

function encode({ tokenizer }: Model, text: string, second?: string): Encoding {
  return tokenizer.encode(text.slice(0, MOST_CHARACTERS), { text_pair: second, return_token_type_ids: true });
}

/**
 * One text at a time: in a quantised model, the other rows of a batch would shift its result, and padding costs what
 * batching saves. A text that is too long keeps its closing token.
 */
async function infer(
  { session }: Model,
  { ids, token_type_ids: types }: Encoding,
): Promise<{ data: Float32Array; dims: number[] }> {
  const { Tensor } = require('onnxruntime-node') as Runtime;
  const inputOf = (name: string): unknown => {
    const values =
      name === 'input_ids' ? ids : name === 'attention_mask' ? ids.map(() => 1) : (types ?? ids.map(() => 0));
    const kept = values.toSpliced(MOST_TOKENS - 1, values.length - MOST_TOKENS);
    return new Tensor('int64', BigInt64Array.from(kept, BigInt), [1, kept.length]);
  };
  const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, inputOf(name)])));
  return outputs.sentence_embedding ?? outputs[session.outputNames[0]!]!;
}

async function embedOne(model: Model, text: string): Promise<Float32Array> {
  const { data, dims } = await infer(model, encode(model, text));
  const size = dims.at(-1)!;
  if (size < 16) throw new Error('It is a classifier, not an embedding model.');
  const sum = new Float32Array(size);
  for (let index = 0; index < data.length; index++) sum[index % size]! += data[index]!;
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}

/** If the two texts are too long together, the premise is shortened. */
function encodePair(model: Model, premise: string, claim: string): Encoding {
  const encoding = encode(model, premise, claim);
  const excess = encoding.ids.length / MOST_TOKENS;
  return excess > 1 && premise.length > 40
    ? encodePair(model, premise.slice(0, (0.9 * premise.length) / excess), claim)
    : encoding;
}

async function entail(model: Model, pairs: [premise: string, claim: string][]): Promise<Entailment[]> {
  const labels = Object.values(model.config.id2label ?? {}).map((label) => label.toLowerCase());
  if (!labels.includes('entailment')) throw new Error('Its config.json has no label "entailment".');
  return Array.fromAsync(pairs, async ([premise, claim]) => {
    const { data } = await infer(model, encodePair(model, premise, claim.slice(0, MOST_CHARACTERS)));
    const odds = data.map(Math.exp);
    const chanceOf = (label: string): number => (odds[labels.indexOf(label)] ?? 0) / odds.reduce((a, b) => a + b);
    return { entailed: chanceOf('entailment'), contradicted: chanceOf('contradiction') };
  });
}

const host = {
  embed: (installed: InstalledModel, texts: string[]): Promise<Timed<Float32Array[]>> =>
    timed(installed, (model) => Array.fromAsync(texts, (text) => embedOne(model, text))),
  entail: (installed: InstalledModel, pairs: [string, string][]): Promise<Timed<Entailment[]>> =>
    timed(installed, (model) => entail(model, pairs)),
};
export type Host = typeof host;

setPriority(constants.priority.PRIORITY_LOW);
// Ctrl-C reaches the whole process group, and the parent may still have turns to finish.
process.on('SIGINT', () => {}).on('disconnect', () => process.exit());
createBirpc(host, { post: (data) => process.send!(data), on: (listener) => process.on('message', listener) });
