import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../model/errors.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { ownSpelling } from './key-spellings.ts';
import { readWithReferences } from './references.ts';
import { evalSchema, versionSchema, type EvalDefinition } from './sections/eval.ts';
import { evaluatorDeclarationSchema, type EvaluatorDeclaration } from './sections/evaluators.ts';
import { checkYaml, type Environment, type YamlFile } from './yaml-file.ts';

/** The name of a dataset or a custom evaluator. It is also used as a file's name. */
export const catalogueName = z
  .string()
  .regex(/^[\w-]{1,255}$/, { error: 'A name has up to 255 letters, digits, hyphens and underscores' });

const datasetSchema = z
  .strictObject({
    name: catalogueName,
    file: z.string().optional(),
    /** azd's earlier spelling of `file`. */
    source: z.string().optional(),
    version: versionSchema.optional(),
    description: z.string().optional(),
    tags: z.record(z.string(), z.coerce.string()).optional(),
  })
  .refine(({ file, source }) => file === undefined || source === undefined, {
    path: ['source'],
    error: '`file` and `source` mean the same; give one.',
  })
  .transform(({ source, ...entry }) => ({ ...entry, file: entry.file ?? source }));

/** `file` is absolute. Without it, the entry stands for a dataset that is already registered. */
export type DatasetDeclaration = z.output<typeof datasetSchema>;

export interface EvalsFile {
  datasets: DatasetDeclaration[];
  evaluators: EvaluatorDeclaration[];
  evals: EvalDefinition[];
  /** The entries that cannot be used, which are left out of the lists so that the others still run. */
  refused: Refusal[];
}

type List = 'datasets' | 'evaluators' | 'evals';

export interface Refusal {
  list: List;
  name: string;
  error: UserError;
  /** Whether it is an eval that runs only when someone starts it. */
  isOnDemand?: boolean;
}

/** These describe an evaluator in Foundry's portal, and have no bearing on a score. */
const PORTAL_KEYS = ['display_name', 'description', 'categories', 'supported_evaluation_levels', 'tags'];

function withoutPortalKeys(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !PORTAL_KEYS.includes(ownSpelling(key))));
}

/** A key with nothing after it is null in YAML. */
const entries = z.preprocess((list) => list ?? [], z.array(z.unknown()));
const lists = { datasets: entries.default([]), evaluators: entries.default([]), evals: entries.default([]) };

function isOnDemand({ dataset, source, trigger }: JsonObject): boolean {
  const type = isObject(source) ? source.type : undefined;
  return trigger === undefined && (dataset !== undefined || type === 'local' || type === 'responses');
}

/**
 * Checks each entry separately, so that a bad one does not stop the others. An entry without a name fails the whole
 * file.
 */
function checkEach<Entry>(file: YamlFile, list: List, schema: z.ZodType<Entry>, refused: Refusal[]): Entry[] {
  const names = new Set<unknown>();
  return (((file.value as JsonObject)[list] ?? []) as unknown[]).flatMap((value, index) => {
    const locate: YamlFile['locate'] = (path) => file.locate([list, index, ...path]);
    const name = isObject(value) ? value.name : undefined;
    if (names.size === names.add(name ?? index).size) {
      throw new UserError('invalid_config', `${locate(['name'])}: "${String(name)}" is in \`${list}\` twice.`);
    }
    try {
      return [checkYaml({ value, locate }, schema)];
    } catch (error) {
      if (typeof name !== 'string' || !(error instanceof UserError)) throw error;
      refused.push({ list, name, error, isOnDemand: list === 'evals' && isOnDemand(value as JsonObject) });
      return [];
    }
  });
}

/** Why the entry of this name cannot be used, if it cannot. */
export function refusalOf(
  { refused }: Pick<EvalsFile, 'refused'>,
  list: List,
  name: string | undefined,
): UserError | undefined {
  return refused.find((entry) => entry.list === list && entry.name === name)?.error;
}

/** Loads an `azure.eval.yaml`, or with `root`, the lists that a service of `azure.yaml` holds beside its own keys. */
export function loadEvalsFile(path: string, env: Environment, root: string[] = []): EvalsFile {
  const file = readWithReferences(path, root, env);
  checkYaml(file, root.length === 0 ? z.strictObject(lists) : z.object(lists));
  const refused: Refusal[] = [];
  const datasets = checkEach(file, 'datasets', datasetSchema, refused);
  const evaluators = checkEach(
    file,
    'evaluators',
    z.preprocess(withoutPortalKeys, evaluatorDeclarationSchema),
    refused,
  );
  const evals = checkEach(file, 'evals', evalSchema, refused).filter((definition) => {
    // Refuse an eval whose dataset or evaluator was refused. Otherwise it would run with an older registered version.
    const error =
      refusalOf({ refused }, 'datasets', definition.dataset) ??
      definition.evaluators.map(({ evaluator }) => refusalOf({ refused }, 'evaluators', evaluator)).find(Boolean);
    if (error) refused.push({ list: 'evals', name: definition.name, error, isOnDemand: isOnDemand(definition) });
    return !error;
  });
  const directory = resolve(dirname(path));
  return { datasets, evals, evaluators: evaluators.map((entry) => Object.assign(entry, { directory })), refused };
}
