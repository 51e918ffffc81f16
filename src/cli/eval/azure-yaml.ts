import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isSeq } from 'yaml';
import { readYamlFile } from '../../config/yaml-file.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { editYaml } from './edit-yaml.ts';

export const AZURE_YAML = 'azure.yaml';

const CREATE = 'turnmark eval create';

function readAzureYaml(): JsonObject | undefined {
  const value = existsSync(AZURE_YAML) ? readYamlFile(AZURE_YAML).value : undefined;
  return isObject(value) ? value : undefined;
}

/** The services of the azd project in this folder that have this `host`, by their keys. */
export function servicesOf(host: 'azure.ai.agent' | 'azure.ai.eval'): [string, JsonObject][] {
  const services = readAzureYaml()?.services;
  const all = Object.entries(isObject(services) ? services : {});
  return all.filter((entry): entry is [string, JsonObject] => isObject(entry[1]) && entry[1].host === host);
}

/** The project's agents, each with what its service or its `agent.yaml` says that it does. */
export function declaredAgents(): { name: string; instruction: string }[] {
  return servicesOf('azure.ai.agent').map(([key, service]) => {
    const manifest = join(typeof service.project === 'string' ? service.project : '.', 'agent.yaml');
    const agent = { ...(existsSync(manifest) && (readYamlFile(manifest).value as JsonObject)), ...service };
    const texts = [agent.description, agent.instructions].filter((text) => typeof text === 'string');
    return { name: typeof service.name === 'string' ? service.name : key, instruction: texts.join('\n\n') };
  });
}

/** Adds a hook that registers the evals on `azd up`, and keeps existing hooks. Returns whether it added one. */
export function addCreateHook(evalsFile: string | undefined): boolean {
  const project = readAzureYaml();
  if (!project || JSON.stringify(project.hooks ?? '').includes(CREATE)) return false;
  // Single quotes hold a path as it stands in both shells, which differ only in how they write a quote.
  const run = (quote: string): string =>
    evalsFile ? `${CREATE} --path '${evalsFile.replaceAll('\\', '/').replaceAll("'", quote)}'` : CREATE;
  editYaml(AZURE_YAML, (document) => {
    const hook = document.createNode({
      posix: { shell: 'sh', run: run(`'"'"'`) },
      windows: { shell: 'pwsh', run: run("''") },
    });
    if (!isObject(project.hooks)) document.set('hooks', document.createNode({}));
    const present = document.getIn(['hooks', 'postup']);
    if (isSeq(present)) present.add(hook);
    else document.setIn(['hooks', 'postup'], present ? document.createNode([present, hook]) : hook);
  });
  return true;
}
