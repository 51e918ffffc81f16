import { exec } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import type { ModelsConfig } from '../config/sections/models.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { installedModel, MANIFEST, RUNTIME, TASKS, WEIGHTS, type InstalledModel, type Task } from './installed.ts';
import { LocalModels } from './local-models.ts';
import type { Source } from './sources.ts';

export const DEFAULT_MODELS: Record<Task, { repository: string; revision: string }> = {
  entailment: {
    repository: 'cross-encoder/nli-deberta-v3-xsmall',
    revision: 'a150876415327c80daeff35ca6f68f5ed8cf5c24',
  },
  embedding: { repository: 'Xenova/all-MiniLM-L6-v2', revision: '751bff37182d3f1213fa05d7196b954e230abad9' },
};

/** About 300 MB, which is why they are installed with the first model and not with Turnmark. */
const RUNTIME_PACKAGES = { 'onnxruntime-node': '1.31.1', '@huggingface/tokenizers': '0.2.0' };
const SETTINGS_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
/** Eight-bit weights first: they are a quarter of the size, and faster. Despite their names, all run on any CPU. */
const WEIGHT_FILES = ['model_quantized.onnx', 'model_quint8_avx2.onnx', 'model_qint8_arm64.onnx', 'model.onnx'].flatMap(
  (name) => [`onnx/${name}`, name],
);

/** `done` and `total` are bytes. A step without them takes a while, and has no measure. */
export type Progress = (step: string, done?: number, total?: number) => void;

async function installRuntime(dir: string, progress: Progress): Promise<void> {
  const folder = join(dir, RUNTIME);
  const manifest = JSON.stringify({ private: true, dependencies: RUNTIME_PACKAGES });
  // Written last, so that an install which was interrupted, or is of other versions, is done again.
  const receipt = join(folder, 'installed.json');
  if (existsSync(receipt) && (await readFile(receipt, 'utf8')) === manifest) return;
  progress('Installing ONNX Runtime with npm (300 MB)');
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'package.json'), manifest);
  // Its install script would fetch libraries for GPUs.
  await promisify(exec)('npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel error', {
    cwd: folder,
  }).catch((error: { stderr: string }) => {
    const advice = 'It needs npm and a registry. Or pull on another machine, and copy the models folder here.';
    throw new UserError(
      'pull_failed',
      `The runtime could not be installed: ${error.stderr.trim().slice(0, 400)}`,
      advice,
    );
  });
  await writeFile(receipt, manifest);
}

async function copy(
  source: Source,
  file: string,
  target: string,
  progress: Progress,
): Promise<{ sha256: string; bytes: number }> {
  const opened = await source.open(file);
  const hash = createHash('sha256');
  let bytes = 0;
  async function* counted(): AsyncIterable<Uint8Array> {
    for await (const chunk of opened.bytes) {
      hash.update(chunk);
      progress(file, (bytes += chunk.length), opened.size);
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(target, { flush: true })).catch((error: unknown) => {
    throw new UserError('pull_failed', `${file} could not be copied: ${messageOf(error)}`, 'Try again.');
  });
  const sha256 = hash.digest('hex');
  if ((opened.sha256 ?? sha256) !== sha256)
    throw new UserError('pull_failed', `${file} does not match its checksum.`, 'Try again.');
  return { sha256, bytes };
}

function weightsIn({ name, files }: Source): string {
  const weights = WEIGHT_FILES.find((file) => files.includes(file));
  const lacking = weights ? SETTINGS_FILES.find((file) => !files.includes(file)) : 'ONNX weights (model.onnx)';
  if (weights && !lacking) return weights;
  throw new UserError(
    'pull_failed',
    `${name} has no ${lacking}.`,
    'Export the model to ONNX, and give that folder to --from. See docs/local-models.md.',
  );
}

/** The model is tried before it takes the place of the one that is there, so a failed pull changes nothing. */
export async function pull(
  config: ModelsConfig,
  task: Task,
  source: Source,
  progress: Progress,
): Promise<InstalledModel> {
  const weights = weightsIn(source);
  const staging = join(config.dir, `.pulling-${task}`);
  const folder = join(staging, task);
  await mkdir(folder, { recursive: true });
  try {
    for (const file of SETTINGS_FILES) await copy(source, file, join(folder, file), progress);
    const copied = await copy(source, weights, join(folder, WEIGHTS), progress);
    const model: InstalledModel = { task, source: source.name, revision: source.revision, ...copied };
    await writeFile(join(folder, MANIFEST), JSON.stringify(model), { flush: true });
    await installRuntime(config.dir, progress);

    using trial = new LocalModels({ ...config, dir: staging }, config.dir);
    const trying =
      task === 'embedding' ? trial.embed(model, ['A test.']) : trial.entail(model, [['A test.', 'A test.']]);
    await trying.catch((error: unknown) => {
      throw new UserError('pull_failed', messageOf(error), `Check that ${source.name} is an ${task} model.`);
    });
    await rm(join(config.dir, task), { recursive: true, force: true });
    await rename(folder, join(config.dir, task));
    return model;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** The runtime goes with the last model. */
export async function remove(dir: string, task: Task): Promise<void> {
  if (!installedModel(dir, task)) throw new UserError('not_found', `No ${task} model is installed in ${dir}.`);
  await rm(join(dir, task), { recursive: true });
  if (!TASKS.some((other) => installedModel(dir, other)))
    await rm(join(dir, RUNTIME), { recursive: true, force: true });
}
