import { z } from 'zod';
import { configSchema } from '../../src/config/schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const branchesOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ?? [schema];
const isSchema = (value: unknown): value is Schema => typeof value === 'object' && value !== null;

function typeOf(schema: Schema): string {
  const names = branchesOf(schema).flatMap(
    ({ const: only, enum: choices = only === undefined ? undefined : [only], type }) =>
      choices
        ? choices.map((choice) => `\`${String(choice)}\``)
        : ({ object: 'map', array: 'list' }[String(type)] ?? type ?? 'any'),
  );
  return [...new Set(names)].join(', ');
}

function childrenOf(path: string, { properties = {}, items, additionalProperties }: Schema): [string, unknown][] {
  const named = Object.entries(properties).map(([key, child]): [string, unknown] => [`${path}.${key}`, child]);
  if (isSchema(items)) return branchesOf(items).flatMap((branch) => childrenOf(`${path}[]`, branch));
  if (named.length > 0 || !isSchema(additionalProperties)) return named;
  return branchesOf(additionalProperties).flatMap((branch) => childrenOf(`${path}.NAME`, branch));
}

/** One row for each key. Where several shapes have a key, it is listed once with all that they allow. */
function rowsOf(path: string, schema: Schema): string[] {
  const isEmpty = schema.default === undefined || /^(\{\}|\[\])$/.test(JSON.stringify(schema.default));
  const fallback = isEmpty
    ? ''
    : `\`${typeof schema.default === 'string' ? schema.default : JSON.stringify(schema.default)}\``;
  const children = Map.groupBy(
    branchesOf(schema).flatMap((branch) => childrenOf(path, branch)),
    ([key]) => key,
  );
  const below = [...children].flatMap(([key, found]) => {
    const shapes = found.map(([, child]) => child).filter(isSchema);
    return rowsOf(
      key,
      shapes.length === 1 ? shapes[0]! : { ...shapes.find((shape) => shape.description), anyOf: shapes },
    );
  });
  const row = `| \`${path}\` | ${typeOf(schema)} | ${fallback} | ${schema.description?.replaceAll('|', '\\|') ?? ''} |`;
  return below.length > 0 && !schema.description ? below : [row, ...below];
}

function reference({ properties = {} }: Schema): string {
  const sections = Object.entries(properties).map(
    ([key, schema]) =>
      `## ${key}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n${rowsOf(key, schema as Schema).join('\n')}\n`,
  );
  return `# Configuration reference

<!-- Generated from src/config by \`npm run generate\`. -->

Every key of \`turnmark.yaml\`. [Running the sidecar](sidecar.md#configuration) gives the rules of the file, and
\`config/turnmark.schema.json\` gives an editor the same keys.

${sections.join('\n')}`;
}

export function generate(): Record<string, string> {
  const schema = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  return { 'config/turnmark.schema.json': `${JSON.stringify(schema, null, 2)}\n`, 'docs/config.md': reference(schema) };
}
