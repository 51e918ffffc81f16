import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { isObject } from '../model/json.ts';
import { readWithReferences } from './references.ts';
import { evalSchema, versionSchema, type EvalDefinition } from './sections/eval.ts';
import { evaluatorDeclarationSchema, type EvaluatorDeclaration } from './sections/evaluators.ts';
import { checkYaml, configError, type Environment } from './yaml-file.ts';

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
}

/** These describe an evaluator in Foundry's portal, and have no bearing on a score. */
const PORTAL_KEYS = ['display_name', 'description', 'categories', 'supported_evaluation_levels'];

function withoutPortalKeys(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !PORTAL_KEYS.includes(key)));
}

/** A key with nothing after it is null in YAML. */
function listOf<Entry extends z.ZodType>(entry: Entry): z.ZodType<z.output<Entry>[]> {
  return z.preprocess((list) => list ?? [], z.array(entry).default([]));
}

const lists = {
  datasets: listOf(datasetSchema),
  evaluators: listOf(z.preprocess(withoutPortalKeys, evaluatorDeclarationSchema)),
  evals: listOf(evalSchema),
};

/** Loads an `azure.eval.yaml`, or with `root`, the lists that a service of `azure.yaml` holds beside its own keys. */
export function loadEvalsFile(file: string, env: Environment, root: string[] = []): EvalsFile {
  const schema = root.length === 0 ? z.strictObject(lists) : z.object(lists);
  const { datasets, evaluators, evals } = checkYaml(readWithReferences(file, root, env), schema);
  for (const [list, entries] of Object.entries({ datasets, evaluators, evals })) {
    const names = new Set<string>();
    for (const entry of entries) {
      if (names.has(entry.name)) throw configError(entry, ['name'], `"${entry.name}" is in \`${list}\` twice.`);
      names.add(entry.name);
    }
  }
  const directory = resolve(dirname(file));
  return { datasets, evals, evaluators: evaluators.map((entry) => Object.assign(entry, { directory })) };
}
