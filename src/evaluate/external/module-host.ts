// The program that runs a user's module: it speaks the same JSON lines as a `command` does.
import { registerHooks } from 'node:module';
import { extname } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { isObject, type JsonObject } from '../../model/json.ts';
import type { CustomEvaluator } from './define-evaluator.ts';

const path = process.argv[2]!;
const url = pathToFileURL(path).href;
const OWN_PACKAGE = new URL(`define-evaluator${extname(import.meta.url)}`, import.meta.url).href;

// A module in an endless loop never sees stdin close. So a second thread ends this process if Turnmark dies.
const watchdog = `setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, 'SIGKILL'), 1000)`;
new Worker(watchdog, { eval: true }).unref();

/** The module and what it imports, as they were when the evaluator was loaded. The first request brings them. */
let sources: Record<string, string> = {};

registerHooks({
  load(loadedUrl, context, load) {
    const source = loadedUrl.startsWith('file:') ? sources[fileURLToPath(loadedUrl)] : undefined;
    return source === undefined ? load(loadedUrl, context) : { ...load(loadedUrl, context), source };
  },
  resolve(specifier, context, resolve) {
    // Turnmark is often installed globally or in an image, where the module could not find it.
    if (specifier === 'turnmark') return { url: OWN_PACKAGE, shortCircuit: true };
    const resolved = resolve(specifier, context);
    // `npm init` marks a project as CommonJS, while its TypeScript still has `import` and `export`.
    const isTypeScriptModule = specifier === url && path.endsWith('.ts') && /^export /m.test(sources[path]!);
    return isTypeScriptModule ? { ...resolved, format: 'module-typescript' } : resolved;
  },
});

function isEvaluator(value: unknown): value is CustomEvaluator {
  return isObject(value) && typeof value.evaluate === 'function';
}

async function importEvaluator(): Promise<CustomEvaluator> {
  const exports: JsonObject = await import(url);
  if (isEvaluator(exports.default)) return exports.default;
  const named = Object.values(isObject(exports.default) ? exports.default : exports).filter(isEvaluator);
  if (named.length === 1) return named[0]!;
  throw new Error('Its default export must be `defineEvaluator({ evaluate(item) { ... } })`.');
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const line = error.stack?.split(`${url}:`)[1]?.match(/^\d+/)?.[0];
  return `${error.name}: ${error.message}${line ? ` (line ${line})` : ''}`;
}

let loading: Promise<CustomEvaluator> | undefined;

/** A request without an item asks the module to describe itself. */
async function answer({ item, parameters }: JsonObject): Promise<JsonObject> {
  const evaluator = await (loading ??= importEvaluator());
  if (item === undefined) {
    const { summary, version, inputs, scale } = evaluator;
    return { description: { summary, version, inputs, scale } };
  }
  const value: unknown = await evaluator.evaluate(item as never, parameters as JsonObject);
  return isObject(value) ? value : { score: value };
}

for await (const line of createInterface(process.stdin)) {
  const request: JsonObject = JSON.parse(line);
  if (request.sources) sources = request.sources as typeof sources;
  const reply = await answer(request)
    .then((fields) => JSON.stringify({ ...fields, id: request.id }))
    .catch((error: unknown) => JSON.stringify({ id: request.id, error: describe(error) }));
  // The module may have printed half a line.
  process.stdout.write(`\n${reply}\n`);
}
process.exit(0);
