import { createHash } from 'node:crypto';
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { delimiter, extname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import type { EvaluatorDeclaration } from '../../config/sections/evaluators.ts';
import { externalEvaluatorKeys } from '../../config/sections/external-evaluator.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { errored, type Scale } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { ExternalEvaluator } from '../definition.ts';
import { fieldOf } from '../template.ts';
import type { EvaluatorItem } from './define-evaluator.ts';
import { outcomeOf } from './outcome.ts';
import { ProcessPool } from './process-pool.ts';

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_CONCURRENCY = 4;
const IMPORT_TIMEOUT_MS = 30_000;
const MAX_HASHED_FILE = 2 ** 20;
const MODULE_HOST = fileURLToPath(new URL(`module-host${extname(import.meta.filename)}`, import.meta.url));

const descriptionSchema = z.object({
  summary: z.string().optional(),
  version: z.coerce.string().optional(),
  inputs: externalEvaluatorKeys.inputs,
  scale: externalEvaluatorKeys.scale,
});
type Description = z.output<typeof descriptionSchema>;

function refusal(name: string, problem: string): UserError {
  return new UserError('invalid_evaluator', `The evaluator "${name}" cannot be loaded. ${problem}`);
}

function sizeOfFile(path: string): number | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    return undefined;
  }
}

function canRun(program: string, directory: string): boolean {
  const folders = /[\\/]/.test(program) ? ['.'] : (process.env.PATH ?? '').split(delimiter);
  const suffixes = process.platform === 'win32' ? ['', '.exe'] : [''];
  return folders
    .flatMap((folder) => suffixes.map((suffix) => resolve(directory, folder, program + suffix)))
    .some((path) => {
      try {
        accessSync(path, constants.X_OK);
        return sizeOfFile(path) !== undefined;
      } catch {
        return false;
      }
    });
}

/** Edited code is another evaluator: its results must not be taken for the old one's. */
function versionOf(words: string[], directory: string): string {
  const hash = createHash('sha256');
  for (const word of words) {
    const path = resolve(directory, word);
    hash.update((sizeOfFile(path) ?? Infinity) <= MAX_HASHED_FILE ? readFileSync(path) : `${word}\n`);
  }
  return hash.digest('hex').slice(0, 8);
}

async function describeModule(pool: ProcessPool, name: string): Promise<Description> {
  const exchange = await pool.ask({}, IMPORT_TIMEOUT_MS);
  if ('failure' in exchange) throw refusal(name, `Its module ${exchange.problem}. ${exchange.stderr}`.trim());
  if (typeof exchange.reply.error === 'string') throw refusal(name, exchange.reply.error);
  const parsed = descriptionSchema.safeParse(exchange.reply.description);
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw refusal(name, `${path.join('.')}: ${message}.`);
}

function completeScale(name: string, known: Partial<Scale>): Scale {
  const { type = 'continuous', min = 0, max = 1, direction = 'increase' } = known;
  const best = direction === 'increase' ? max : min;
  const threshold = known.threshold ?? (type === 'boolean' ? best : (min + max) / 2);
  if (min < max && threshold >= min && threshold <= max) return { type, min, max, direction, threshold };
  throw refusal(name, "Its scale's `min` must be below `max`, with `threshold` between them.");
}

function itemOf(turn: Turn): EvaluatorItem {
  return {
    service_name: turn.serviceName,
    agent_name: turn.agentName,
    ...turn.fields,
    system: turn.system,
    query: turn.query,
    response: turn.response,
    context: turn.context,
    tool_calls: turn.toolCalls,
    tool_definitions: turn.toolDefinitions,
    messages: fieldOf(turn, 'messages') as JsonObject[],
  };
}

function createPool({
  name,
  module,
  command,
  directory,
  concurrency = DEFAULT_CONCURRENCY,
}: EvaluatorDeclaration): ProcessPool {
  if (command) {
    if (!canRun(command[0]!, directory)) throw refusal(name, `There is no program "${command[0]}" that can be run.`);
    return new ProcessPool({ command, directory }, concurrency);
  }
  const path = resolve(directory, module!);
  if (sizeOfFile(path) === undefined) throw refusal(name, `There is no file ${path}.`);
  const program = { command: [process.execPath, '--no-warnings', MODULE_HOST, path], directory };
  return new ProcessPool(program, concurrency, (child) => child.ask({}, IMPORT_TIMEOUT_MS));
}

/** For a declaration with `module` or `command`. What the declaration says overrides what a module says of itself. */
export async function loadExternalEvaluator(declaration: EvaluatorDeclaration): Promise<ExternalEvaluator> {
  const { name, module, command, directory, timeout = DEFAULT_TIMEOUT_MS } = declaration;
  const pool = createPool(declaration);
  try {
    const own = command ? {} : await describeModule(pool, name);
    const scale = completeScale(name, { ...own.scale, ...declaration.scale });
    return {
      name,
      version: declaration.version ?? own.version ?? versionOf(command ?? [module!], directory),
      summary: own.summary ?? `Custom code, run as a ${command ? 'command' : 'module'}.`,
      inputs: { required: declaration.inputs ?? own.inputs ?? ['response'], optional: [] },
      levels: ['turn', 'conversation', 'operation'],
      scale,
      async score(turn, parameters, threshold) {
        const item = itemOf(turn);
        return pool.ask({ item, parameters }, timeout).then(
          (exchange) => outcomeOf(exchange, item, name, { ...scale, threshold }),
          () => errored('evaluator_failed', `The turn could not be sent to ${name}.`),
        );
      },
      close: async () => pool.close(),
    };
  } catch (error) {
    pool.close();
    throw error;
  }
}
