import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UserError } from '../model/errors.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { fromAgentEvalFile, isAgentEvalFile } from './agent-eval-file.ts';
import { azdSpelling, ownSpelling } from './key-spellings.ts';
import { readYamlFile, type Environment, type YamlFile } from './yaml-file.ts';

/** A value, with the file that it is written in and the files whose `$ref`s led there. */
interface Written extends YamlFile {
  files: string[];
}

// The places where `$ref` is resolved. Elsewhere, as in a JSON Schema among parameters, it is the user's own data.
const REPLACEABLE =
  /^(|(datasets|evaluators|evals)\.\d+|evaluators\.\d+\.definition|evals\.\d+\.(source|target|evaluators\.\d+))$/;
const LIST = /^(datasets|evaluators|evals|evals\.\d+\.evaluators)$/;
const PATH = /^(datasets\.\d+\.(file|source)|evaluators\.\d+\.(source|module)|evals\.\d+\.source\.file)$/;

function childOf(parent: Written, key: string | number): Written {
  const value = (parent.value as JsonObject)[key];
  return { value, files: parent.files, locate: (path) => parent.locate([key, ...path]) };
}

function readReferenced(from: Written, reference: unknown, env: Environment): Written {
  const refuse = (problem: string): UserError =>
    new UserError('invalid_config', `${from.locate(['$ref'])}: ${problem}`);
  if (typeof reference !== 'string' || /^\w+:\/\//.test(reference))
    throw refuse('`$ref` takes the path of a local file.');
  const file = resolve(dirname(from.files.at(-1)!), reference);
  if (from.files.includes(file)) throw refuse(`${reference} refers back to itself.`);
  if (!existsSync(file)) throw refuse(`There is no file ${file}.`);
  const referenced = readYamlFile(file, env);
  if (!isObject(referenced.value) && !Array.isArray(referenced.value))
    throw refuse(`${reference} does not hold a map.`);
  return { ...referenced, files: [...from.files, file] };
}

/** Merges an object's keys over those of the file that its `$ref` names. */
function keysOf(node: Written, place: string, env: Environment): Map<string, Written> {
  const { $ref, ...own } = node.value as JsonObject;
  const keys = Object.keys(own).map((key) => [key, childOf(node, key)] as const);
  if ($ref === undefined) return new Map(keys);
  const base = readReferenced(node, $ref, env);
  const isRubric = Array.isArray(base.value) || 'dimensions' in (base.value as JsonObject);
  // An evaluator's entry may point straight at a rubric.
  if (isRubric && /^evaluators\.\d+$/.test(place)) return new Map([['source', childOf(node, '$ref')], ...keys]);
  if (Array.isArray(base.value)) return new Map([['dimensions', base], ...keys]);
  const overridden = new Set(Object.keys(own).map(ownSpelling));
  return new Map([...[...keysOf(base, place, env)].filter(([key]) => !overridden.has(ownSpelling(key))), ...keys]);
}

/** Current azd resolves a path from the file that holds it, and earlier versions from the main file. Both are tried. */
function absolutePath(path: string, files: string[]): string {
  const candidates = [files.at(-1)!, files[0]!].map((file) => resolve(dirname(file), path.replaceAll('\\', '/')));
  return candidates.find((candidate) => existsSync(candidate)) ?? candidates[0]!;
}

function expand(node: Written, place: string, env: Environment): YamlFile {
  const { value } = node;
  if (typeof value === 'string' && PATH.test(place)) return { ...node, value: absolutePath(value, node.files) };
  let written: [string, Written][];
  if (Array.isArray(value) && LIST.test(place)) written = value.map((_, index) => [`${index}`, childOf(node, index)]);
  else if (isObject(value) && REPLACEABLE.test(place)) written = [...keysOf(node, place, env)];
  else return node;
  const children = new Map(written.map(([key, child]) => [key, expand(child, place ? `${place}.${key}` : key, env)]));
  const entries = [...children].map(([key, child]) => [key, child.value] as const);
  return {
    value: Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries),
    locate: ([key, ...below]) =>
      (children.get(String(key)) ?? children.get(azdSpelling(String(key))))?.locate(below) ?? node.locate([]),
  };
}

/**
 * Reads the part of an evals file at `root`, with each `$ref` replaced and each path made absolute. Errors are located
 * in the file that a value came from.
 */
export function readWithReferences(file: string, root: string[], env: Environment): YamlFile {
  const whole: Written = { ...readYamlFile(file, env), files: [resolve(file)] };
  if (root.length === 0 && isAgentEvalFile(whole.value)) return fromAgentEvalFile(whole, file);
  return expand(root.reduce(childOf, whole), '', env);
}
