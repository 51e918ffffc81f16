// The models folder holds a folder for each task, and `runtime` with the packages that run them.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const TASKS = ['entailment', 'embedding'] as const;
export type Task = (typeof TASKS)[number];

export const MANIFEST = 'manifest.json';
export const WEIGHTS = 'model.onnx';
export const RUNTIME = 'runtime';

export interface InstalledModel {
  task: Task;
  /** A repository on the hub, or the name of the folder that it was copied from. */
  source: string;
  /** The hub's commit. Null for a folder. */
  revision: string | null;
  /** The hash of the weights. It is part of the fingerprint of every score that uses the model. */
  sha256: string;
  bytes: number;
}

/** A pull renames a finished folder into place, so a manifest means that the rest is there too. */
export function installedModel(dir: string, task: Task): InstalledModel | undefined {
  const file = join(dir, task, MANIFEST);
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as InstalledModel) : undefined;
}
