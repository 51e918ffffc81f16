import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isMap, isSeq, type Document } from 'yaml';
import { loadEvalsFile, refusalOf, type EvalsFile, type Refusal } from '../../config/evals-file.ts';
import type { Config } from '../../config/load.ts';
import { createDataDir } from '../../data-folder/database.ts';
import { AZURE_YAML, servicesOf } from './azure-yaml.ts';
import { putEntry } from './edit-yaml.ts';

/** What the evals file and the config declare between them. The file may not exist yet. */
export interface Project extends EvalsFile {
  file: string;
  /** Where in the file the lists are: at its top, or in a service of `azure.yaml`. */
  root: string[];
  /** The evals that a command may mean when it names none. */
  candidates: string[];
}

const FILE_NAME = 'azure.eval.yaml';

const pointerOf = ({ data_dir }: Config): string => join(data_dir, 'evals-path');

function fileAt(path: string): string {
  if (/\.(ya?ml|json)$/i.test(path)) return resolve(path);
  return [FILE_NAME, 'eval.yaml'].map((name) => resolve(path, name)).find(existsSync) ?? resolve(path, FILE_NAME);
}

function locate(config: Config, path: string | undefined): Pick<Project, 'file' | 'root'> {
  const remembered = existsSync(pointerOf(config)) && resolve(config.data_dir, readFileSync(pointerOf(config), 'utf8'));
  const named = path ?? config.evals_file ?? (remembered && existsSync(remembered) ? remembered : undefined);
  const [name, service] = (named === undefined && servicesOf('azure.ai.eval')[0]) || [];
  if (!service) return { file: fileAt(named ?? join(config.directory, 'evals')), root: [] };
  const isInline = ['datasets', 'evaluators', 'evals'].some((list) => list in service);
  if (!isInline && typeof service.$ref === 'string') return { file: resolve(service.$ref), root: [] };
  return { file: resolve(AZURE_YAML), root: ['services', name!] };
}

/** Records the evals file's path, so that later commands find a file that `init --path` wrote. */
export function rememberLocation(config: Config, file: string): void {
  createDataDir(config.data_dir);
  writeFileSync(pointerOf(config), relative(config.data_dir, file));
}

function merged<Entry extends { name: string }>(first: Entry[], second: Entry[]): Entry[] {
  return [...first, ...second.filter((entry) => !first.some(({ name }) => name === entry.name))];
}

export function loadProject(config: Config, path: string | undefined): Project {
  const { file, root } = locate(config, path);
  const own = existsSync(file)
    ? loadEvalsFile(file, process.env, root)
    : { datasets: [], evaluators: [], evals: [], refused: [] };
  // The user did not declare the default eval, so it runs only when it is named.
  const configured = config.evals.filter((definition) => definition !== config.defaultEval);
  const named = [...own.evals, ...own.refused.filter(({ list }) => list === 'evals')];
  return {
    file,
    root,
    refused: own.refused,
    datasets: own.datasets,
    evaluators: merged(own.evaluators, config.evaluators),
    evals: merged(own.evals, config.evals),
    candidates: (named.length > 0 ? named : configured).map(({ name }) => name),
  };
}

/** Throws the entry's own error if the evals file declares it in a way that cannot be used. */
export function checkUsable(project: Project, list: Refusal['list'], name: string | undefined): void {
  const error = refusalOf(project, list, name);
  if (error) throw error;
}

/** A path as it is shown to the user. */
export function shown(path: string): string {
  return relative('.', path) || '.';
}

/** Declares a dataset's or an evaluator's file, under the key that the evals file already uses for it. */
export function declareFile(
  document: Document,
  project: Project,
  list: 'datasets' | 'evaluators',
  name: string,
  file: string,
): void {
  const path = relative(dirname(project.file), file).replaceAll('\\', '/');
  const entries = document.getIn([...project.root, list]);
  const usesSource =
    list === 'evaluators' || (isSeq(entries) && entries.items.some((item) => isMap(item) && item.has('source')));
  const spelt = path.startsWith('../') || isAbsolute(path) ? path : `./${path}`;
  putEntry(document, [...project.root, list], { name, [usesSource ? 'source' : 'file']: spelt });
}
