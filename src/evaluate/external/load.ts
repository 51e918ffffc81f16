import { accessSync, constants, realpathSync } from 'node:fs';
import { delimiter, extname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import type { EvaluatorDeclaration } from '../../config/sections/evaluators.ts';
import { externalEvaluatorKeys } from '../../config/sections/external-evaluator.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { errored, skipped, type Scale } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { ExternalEvaluator } from '../definition.ts';
import { fieldOf } from '../template.ts';
import { CodeFiles, statOfFile } from './code-files.ts';
import type { EvaluatorItem } from './define-evaluator.ts';
import { outcomeOf } from './outcome.ts';
import { ProcessPool } from './process-pool.ts';

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_CONCURRENCY = 4;
const IMPORT_TIMEOUT_MS = 30_000;
const MODULE_HOST = fileURLToPath(new URL(`module-host${extname(import.meta.url)}`, import.meta.url));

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

function canRun(program: string, directory: string): boolean {
  const folders = /[\\/]/.test(program) ? ['.'] : (process.env.PATH ?? '').split(delimiter);
  const suffixes = process.platform === 'win32' ? ['', '.exe'] : [''];
  return folders
    .flatMap((folder) => suffixes.map((suffix) => resolve(directory, folder, program + suffix)))
    .some((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statOfFile(path) !== undefined;
      } catch {
        return false;
      }
    });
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

function createPool(declaration: EvaluatorDeclaration, code: CodeFiles): ProcessPool {
  const { name, module, command, directory, concurrency = DEFAULT_CONCURRENCY } = declaration;
  if (command) {
    if (!canRun(command[0]!, directory)) throw refusal(name, `There is no program "${command[0]}" that can be run.`);
    return new ProcessPool({ command, directory }, concurrency);
  }
  const path = resolve(directory, module!);
  if (!statOfFile(path)) throw refusal(name, `There is no file ${path}.`);
  const program = { command: [process.execPath, '--no-warnings', MODULE_HOST, realpathSync(path)], directory };
  // Give each new process the code as it was when loaded, so that an edit on disk cannot change this version.
  const sources = code.sources();
  return new ProcessPool(program, concurrency, (child) => child.ask({ sources }, IMPORT_TIMEOUT_MS));
}

export interface LoadedEvaluator extends ExternalEvaluator {
  /** What decides its scores, where `version` does not cover that. */
  identity: unknown;
  concurrency: number;
  /** Ends the processes that have no turn. New ones start when needed. */
  releaseIdle(): void;
}

/** For a declaration with `module` or `command`. What the declaration says overrides what a module says of itself. */
export async function loadExternalEvaluator(
  declaration: EvaluatorDeclaration,
  code: CodeFiles = new CodeFiles(declaration),
): Promise<LoadedEvaluator> {
  const { name, command, timeout = DEFAULT_TIMEOUT_MS, concurrency = DEFAULT_CONCURRENCY } = declaration;
  const pool = createPool(declaration, code);
  // A command reads its files from the disk whenever it likes, and so does a module's installed package.
  const readFromDisk = code.paths.filter((path) => command ?? path.endsWith('package.json'));
  const edited = skipped('eval_changed', `The code of ${name} was edited after it was loaded.`);
  try {
    const own = command ? {} : await describeModule(pool, name);
    const scale = completeScale(name, { ...own.scale, ...declaration.scale });
    const version = declaration.version ?? own.version ?? code.hash;
    return {
      name,
      version,
      identity: version === code.hash ? undefined : code.hash,
      concurrency,
      releaseIdle: () => pool.releaseIdle(),
      summary: own.summary ?? `Custom code, run as a ${command ? 'command' : 'module'}.`,
      inputs: { required: declaration.inputs ?? own.inputs ?? ['response'], optional: [] },
      levels: ['turn', 'conversation', 'operation'],
      scale,
      async score(turn, parameters, threshold) {
        if (code.isEdited(readFromDisk)) return edited;
        const item = itemOf(turn);
        return pool.ask({ item, parameters }, timeout).then(
          (exchange) =>
            code.isEdited(readFromDisk) ? edited : outcomeOf(exchange, item, name, { ...scale, threshold }),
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
