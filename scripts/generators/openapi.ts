import { readdirSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { API_PREFIX, hasBody, type Route, type Routes } from '../../src/api/route.ts';

const FOLDER = new URL('../../src/api/', import.meta.url);

/** Every export of src/api whose name ends in `Routes`, by the name before that. */
async function routeSets(): Promise<[string, Routes][]> {
  const modules = await Promise.all(readdirSync(FOLDER).map((file) => import(new URL(file, FOLDER).href)));
  return modules
    .flatMap((module) => Object.entries<Routes>(module))
    .filter(([name]) => name.endsWith('Routes'))
    .map(([name, routes]) => [name.replace(/Routes$/, ''), routes]);
}

/** A schema that occurs more than once is written once, under the name of its first use. */
class Components {
  readonly schemas: Record<string, unknown> = {};
  readonly #names = new Map<string, string>();

  refer(name: string, schema: object): object {
    const text = JSON.stringify(schema);
    if (!this.#names.has(text)) {
      this.#names.set(text, name);
      // A reference within the schema starts from the root of the whole file.
      this.schemas[name] = JSON.parse(text.replaceAll('"$ref":"#', `"$ref":"#/components/schemas/${name}`));
    }
    return { 'application/json': { schema: { $ref: `#/components/schemas/${this.#names.get(text)}` } } };
  }
}

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return rest;
}

function operation(name: string, tag: string, route: Route, components: Components): object {
  const { properties = {}, required = [], ...input } = jsonSchema(route.input, 'input');
  const isInPath = (key: string): boolean => route.path.includes(`{${key}}`);
  const parameters = Object.entries(properties)
    .filter(([key]) => isInPath(key) || !hasBody(route))
    .map(([key, schema]) => ({
      name: key,
      in: isInPath(key) ? 'path' : 'query',
      required: isInPath(key) || required.includes(key),
      schema,
    }));
  const needed = required.filter((key) => !isInPath(key));
  const takesBody = hasBody(route) && !Object.keys(properties).every(isInPath);
  const body = takesBody && {
    required: needed.length > 0,
    content: components.refer(`${name}Input`, { ...input, properties, required: needed }),
  };
  return {
    operationId: name,
    summary: route.summary,
    tags: [tag],
    parameters,
    ...(body && { requestBody: body }),
    responses: {
      200: { description: 'Done.', content: components.refer(`${name}Output`, jsonSchema(route.output, 'output')) },
      default: { $ref: '#/components/responses/error' },
    },
  };
}

export async function generate(): Promise<Record<string, string>> {
  const components = new Components();
  const paths: Record<string, Record<string, object>> = {};
  for (const [tag, routes] of await routeSets()) {
    for (const [name, route] of Object.entries(routes)) {
      (paths[API_PREFIX + route.path] ??= {})[route.method.toLowerCase()] = operation(name, tag, route, components);
    }
  }
  const error = z.object({
    error: z.object({ code: z.string(), message: z.string(), suggestion: z.string().optional() }),
  });
  const document = {
    openapi: '3.1.0',
    info: { title: 'Turnmark admin API', version: JSON.parse(readFileSync('package.json', 'utf8')).version },
    servers: [{ url: 'http://127.0.0.1:4380' }],
    security: [{}, { token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: '`admin.token`, where one is set.' } },
      responses: {
        error: { description: 'Refused or failed.', content: components.refer('error', jsonSchema(error, 'output')) },
      },
      schemas: components.schemas,
    },
  };
  return { 'config/openapi.json': `${JSON.stringify(document, null, 2)}\n` };
}
