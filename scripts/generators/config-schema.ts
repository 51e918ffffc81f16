import { z } from 'zod';
import { configSchema } from '../../src/config/schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const branchesOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ?? [schema];
const isSchema = (value: unknown): value is Schema => typeof value === 'object' && value !== null;

const code = (value: unknown): string => `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;

/** The values to choose from, with the default first. Other types show in the default or the description. */
function valuesOf(schema: Schema): string {
  const branches = branchesOf(schema);
  const hasDefault = schema.default !== undefined && !/^(\{\}|\[\])$/.test(JSON.stringify(schema.default));
  const choices = branches.flatMap(({ const: only, enum: all = only === undefined ? [] : [only] }) => all);
  const others = [...new Set(choices)].filter((choice) => choice !== schema.default && choice !== false);
  if (hasDefault) return ` (${code(schema.default)}${others.length > 0 ? `; or ${others.map(code).join(', ')}` : ''})`;
  if (others.length > 0) return ` = ${others.map(code).join(', ')}`;
  if (branches.every(({ type }) => type === 'array')) return ' (a list)';
  return branches.every(({ type }) => type === 'boolean') ? ' = `true`, `false`' : '';
}

type Key = { parent: string; name: string; schema: Schema };

function keysOf(path: string, { properties = {}, items, additionalProperties }: Schema): Key[] {
  if (isSchema(items)) return branchesOf(items).flatMap((branch) => keysOf(`${path}[]`, branch));
  const named = Object.entries(properties).map(([name, schema]) => ({ parent: path, name, schema: schema as Schema }));
  if (named.length > 0 || !isSchema(additionalProperties)) return named;
  return branchesOf(additionalProperties).flatMap((branch) => keysOf(`${path}.NAME`, branch));
}

/** A key that several shapes of `schema` have is returned once, with all that they allow. */
function childrenOf(path: string, schema: Schema): Key[] {
  const keys = branchesOf(schema).flatMap((branch) => keysOf(path, branch));
  return [...Map.groupBy(keys, ({ name }) => name).values()].map((same) => {
    const shapes = [...new Map(same.map((key) => [JSON.stringify(key.schema), key.schema])).values()];
    return { ...same[0]!, schema: shapes.length === 1 ? shapes[0]! : { ...shapes[0], anyOf: shapes } };
  });
}

const itemOf = (path: string, schema: Schema): string =>
  `- \`${path}\`${valuesOf(schema)}${schema.description ? `: ${schema.description}` : ''}`;

/** Lists the keys under `path`. `described` maps each key that is already on the page to its parent there. */
function itemsOf(path: string, schema: Schema, described: Map<string, string>): string[] {
  const children = childrenOf(path, schema);
  const identityOf = (key: Key): string => JSON.stringify([key.name, key.schema]);
  const byFirstParent = Map.groupBy(children, (key) => described.get(identityOf(key)));
  const own = (byFirstParent.get(undefined) ?? []).flatMap((key) => {
    described.set(identityOf(key), key.parent);
    const below = itemsOf(`${key.parent}.${key.name}`, key.schema, described);
    return below.length > 0 && !key.schema.description
      ? below
      : [itemOf(`${key.parent}.${key.name}`, key.schema), ...below];
  });
  const repeated = [...byFirstParent]
    .filter(([first]) => first)
    .map(
      ([first, keys]) =>
        `- \`${keys[0]!.parent}\` takes ${keys.map(({ name }) => code(name)).join(', ')} as \`${first}\` does.`,
    );
  return [...own, ...repeated];
}

function reference({ properties = {} }: Schema): string {
  const described = new Map<string, string>();
  const sections = Object.entries(properties as Record<string, Schema>).map(([key, schema]) => {
    // The description of `judges` says that it repeats `judge`.
    const items = key === 'judges' ? [] : itemsOf(key, schema, described);
    const summary = items.length > 0 || key === 'judges' ? schema.description : itemOf(key, schema);
    return `${[`## ${key}`, summary, items.join('\n')].filter(Boolean).join('\n\n')}\n`;
  });
  return `# Configuration reference

<!-- Generated from src/config by \`npm run generate\`. -->

These are the keys of [\`turnmark.yaml\`](sidecar.md#configuration), each with its default in brackets. \`[]\` marks a list,
and \`NAME\` is a name that you choose. \`config/turnmark.schema.json\` gives an editor the same keys, with their types.

${sections.join('\n')}`;
}

export function generate(): Record<string, string> {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    unrepresentable: 'any',
    // Zod leaves out the default of a key that converts its input, such as a number that may be written as text.
    override: ({ zodSchema, jsonSchema }) => {
      const { def } = zodSchema._zod;
      if (def.type === 'default') jsonSchema.default ??= def.defaultValue;
    },
  });
  return { 'config/turnmark.schema.json': `${JSON.stringify(schema, null, 2)}\n`, 'docs/config.md': reference(schema) };
}
