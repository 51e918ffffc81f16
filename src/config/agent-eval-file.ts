// The `eval.yaml` of `azd ai agent eval`, which describes one eval of one agent instead of listing several.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../model/errors.ts';
import { isObject } from '../model/json.ts';
import { versionSchema } from './sections/eval.ts';
import { checkYaml, type YamlFile } from './yaml-file.ts';

const asset = z.object({ name: z.string(), version: versionSchema.optional(), local_uri: z.string().optional() });

/** Its other keys, `max_samples` among them, are for generating rows and for the optimizer. */
const agentEvalSchema = z.object({
  name: z.string().nullish(),
  agent: z.object({ name: z.string() }),
  dataset: asset.partial().optional(),
  dataset_reference: asset.partial().optional(),
  dataset_file: z.string().optional(),
  evaluators: z.array(z.preprocess((entry) => (typeof entry === 'string' ? { name: entry } : entry), asset)).nullish(),
  options: z.object({ eval_model: z.string().optional(), evaluation_level: z.string().optional() }).nullish(),
});

export function isAgentEvalFile(value: unknown): boolean {
  return isObject(value) && 'agent' in value && !('evals' in value);
}

/** azd downloads a dataset into a folder of its own. */
function rowsAt(path: string): string {
  if (!existsSync(path) || !statSync(path).isDirectory()) return path;
  const files = readdirSync(path).filter((name) => /\.jsonl$/i.test(name));
  if (files.length === 1) return join(path, files[0]!);
  throw new UserError('invalid_config', `${path} holds ${files.length} JSONL files. Name one in \`local_uri\`.`);
}

/** The same eval as the three lists of an `azure.eval.yaml`. */
export function fromAgentEvalFile(source: YamlFile, file: string): YamlFile {
  const written = checkYaml(source, agentEvalSchema);
  const { agent, evaluators, options } = written;
  const name = written.name ?? `${agent.name}-eval`;
  const dataset = written.dataset ?? written.dataset_reference;
  const rows = written.dataset_file ?? dataset?.local_uri;
  const lacking = [(rows ?? dataset?.name) ? [] : '`dataset`', evaluators?.length ? [] : '`evaluators`'].flat();
  if (lacking.length > 0) {
    const init = `turnmark eval init --path evals/azure.eval.yaml --name ${name} --target ${agent.name} --dataset FILE`;
    throw new UserError(
      'invalid_config',
      `${file} is in the single-agent eval.yaml format of \`azd ai agent eval\`, and lacks ${lacking.join(' and ')}.`,
      `Add \`dataset: {local_uri: FILE}\` and \`evaluators: [builtin.task_adherence]\`, or convert it: \`${init}\`.`,
    );
  }
  const pathOf = (uri: string): string => resolve(dirname(file), uri.replaceAll('\\', '/'));
  const datasetName = dataset?.name ?? name.replaceAll(/[^\w-]+/g, '-');
  const model = options?.eval_model;
  // If there is a local copy, `version` is Foundry's number for it, and does not pin a version here.
  const value = {
    datasets: [{ name: datasetName, ...(rows ? { file: rowsAt(pathOf(rows)) } : { version: dataset?.version }) }],
    evaluators: evaluators!
      .filter((entry) => !entry.name.startsWith('builtin.'))
      .map(({ local_uri: uri, ...pin }) => (uri ? { name: pin.name, source: pathOf(uri) } : pin)),
    evals: [
      {
        name,
        dataset: datasetName,
        target: { name: agent.name },
        evaluation_level: options?.evaluation_level,
        evaluators: evaluators!.map((entry) => ({
          evaluator: entry.name,
          initialization_parameters: model ? { model } : {},
        })),
      },
    ],
  };
  return { value, locate: ([list, , ...below]) => source.locate(list === 'evals' ? below : []) };
}
