import {
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type Document,
  type YAMLError,
} from 'yaml';
import type { z } from 'zod';
import { UserError } from '../model/errors.ts';
import { didYouMean, explainIssues } from './issues.ts';
import { ownSpelling } from './key-spellings.ts';
import { readTextFile } from './text-file.ts';

export type Environment = Record<string, string | undefined>;

export interface YamlFile {
  value: unknown;
  /** `file:line:column` of the value at `path`, or of its nearest ancestor that is written down. */
  locate(path: PropertyKey[]): string;
}

/** Asked when the value under `keys` names a variable that is not set. True leaves the reference as it is written. */
export type MayBeUnset = (keys: string[]) => boolean;

const ENV_REFERENCE = /\$\{env:([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    const pairs = isMap(node) ? node.items : [];
    const nameOf = (item: (typeof pairs)[0]): unknown => isScalar(item.key) && item.key.value;
    const pair =
      pairs.find((item) => nameOf(item) === key) ?? pairs.find((item) => ownSpelling(String(nameOf(item))) === key);
    const marker = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}

/** Values are substituted after parsing, so that a variable's text can never become YAML structure. */
function expandEnvironment(
  document: Document,
  env: Environment,
  place: (offset: number) => string,
  mayBeUnset?: MayBeUnset,
): void {
  visit(document, {
    Scalar(role, node, ancestors) {
      if (role === 'key' || typeof node.value !== 'string') return;
      node.value = node.value.replaceAll(ENV_REFERENCE, (reference, name: string, fallback?: string) => {
        const value = env[name] || (fallback ?? env[name]);
        if (value !== undefined) return value;
        // An alias can repeat an anchored value under any other key.
        const isShared = [...ancestors, node].some((each) => isNode(each) && each.anchor);
        const keys = ancestors.filter(isPair).map(({ key }) => String(key));
        if (!isShared && mayBeUnset?.(keys)) return reference;
        const problem = `The environment variable ${name} is not set.${didYouMean(name, similarNames(name, env))}`;
        throw new UserError('invalid_config', `${place(node.range?.[0] ?? 0)}: ${problem}`);
      });
    },
  });
}

function similarNames(name: string, env: Environment): string[] {
  return Object.keys(env).filter((other) => other.slice(0, 4).toUpperCase() === name.slice(0, 4).toUpperCase());
}

/** Characters that pasting from a web page or chat leaves behind. The parser's own errors for them are misleading. */
const PASTE_FAULTS: [RegExp, string][] = [
  [/^```/m, 'This is a Markdown code fence. Delete it.'],
  [/^[ \t]*\/[/*]/m, 'This is a comment in a style that neither JSON nor YAML allows. Delete it.'],
  [/(?<=^ *|^[ \w-]+:)\u00a0/m, 'This is a no-break space. Type an ordinary space in its place.'],
];

function syntaxProblem(text: string, error: YAMLError): [offset: number, message: string] {
  const fault = PASTE_FAULTS.find(([pattern]) => pattern.test(text));
  const offset = fault ? text.search(fault[0]) : Infinity;
  // A match further down may be part of a value, and not the cause of this error.
  return fault && !text.slice(error.pos[1], offset).includes('\n') ? [offset, fault[1]] : [error.pos[0], error.message];
}

/** The parser accepts these, and fails later without a line. Most are text such as `*.example.com`. */
function refuseUnknownAliases(document: Document, place: (offset: number) => string): void {
  const anchors = new Set<string | undefined>();
  visit(document, {
    Value: (_role, node) => void anchors.add(node.anchor),
    Alias(_role, alias) {
      if (anchors.has(alias.source)) return;
      const problem = 'This starts with *, but names no anchor above it. If it is text, put it in quotes.';
      throw new UserError('invalid_config', `${place(alias.range?.[0] ?? 0)}: ${problem}`);
    },
  });
}

/** Reads YAML or JSON. `${env:NAME}` expands only where `env` is given. */
export function readYamlFile(file: string, env?: Environment, mayBeUnset?: MayBeUnset): YamlFile {
  const text = readTextFile(file);
  const lineCounter = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  // Without prettyErrors a message does not quote its line, which may hold a key.
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) {
    const [offset, message] = syntaxProblem(text, error);
    throw new UserError('invalid_config', `${place(offset)}: ${message}`);
  }
  refuseUnknownAliases(document, place);
  if (env) expandEnvironment(document, env, place, mayBeUnset);
  return { value: document.toJS() ?? {}, locate: (path) => place(offsetOf(document, path)) };
}

const origins = new WeakMap<object, (path: PropertyKey[]) => string>();

function rememberOrigins(value: unknown, file: YamlFile, path: PropertyKey[]): void {
  if (typeof value !== 'object' || value === null) return;
  origins.set(value, (below) => file.locate([...path, ...below]));
  for (const [key, child] of Object.entries(value)) rememberOrigins(child, file, [...path, key]);
}

export function checkYaml<Schema extends z.ZodType>(file: YamlFile, schema: Schema): z.output<Schema> {
  const parsed = schema.safeParse(file.value, { reportInput: true });
  if (!parsed.success) {
    const problems = explainIssues(schema, parsed.error.issues);
    const lines = problems.map(({ path, message }) => `${file.locate(path)}: ${message}`);
    throw new UserError('invalid_config', lines.join('\n'));
  }
  rememberOrigins(parsed.data, file, []);
  return parsed.data;
}

/** An error about `path` within a part of the config, with its file, line and column where it came from a file. */
export function configError(part: object, path: PropertyKey[], message: string): UserError {
  const place = origins.get(part)?.(path);
  return new UserError('invalid_config', place ? `${place}: ${message}` : message);
}
