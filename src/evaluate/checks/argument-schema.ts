import { createRequire } from 'node:module';
import type * as Interpreter from '@cfworker/json-schema';
import { LRUCache } from 'lru-cache';
import type * as Re2 from 're2js';
import { isObject, type JsonObject } from '../../model/json.ts';

const require = createRequire(import.meta.url);
let interpreter: typeof Interpreter | undefined;

const HOLDS_SCHEMAS = new Set(
  'items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else allOf anyOf oneOf'.split(
    ' ',
  ),
);
const NAMES_SCHEMAS = new Set(['properties', '$defs', 'definitions', 'dependentSchemas', 'dependencies']);
const ONLY_WRAPS = new Set(['properties', 'items', 'prefixItems', '$ref', 'allOf', 'false']);
const TYPES = new Set(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
/** `uniqueItems` compares every pair, so it is left out above this length of arguments. */
const LONGEST_UNIQUE = 10_000;
/** Choices among recursive references can take exponential time. */
const MAX_REFERENCES_FOLLOWED = 200_000;
const PATTERN_FORMAT = 'pattern:';

let referencesFollowed = 0;

interface Compiled {
  validator: Interpreter.Validator;
  patterns: Map<string, (text: string) => boolean>;
}

const compiled = new LRUCache<string, Compiled>({
  max: 500,
  maxSize: 2 ** 22,
  sizeCalculation: (_value, key) => key.length,
});

/** Undefined for a pattern that cannot run in linear time, such as one with a lookahead. */
function linearMatcher(pattern: string): ((text: string) => boolean) | undefined {
  const { RE2JS } = require('re2js') as typeof Re2;
  try {
    const expression = RE2JS.compile(RE2JS.translateRegExp(pattern));
    return (text) => expression.test(text);
  } catch {
    return undefined;
  }
}

/** A copy in standard JSON Schema that takes bounded time on any arguments. */
function tamed(schema: unknown, patterns: Compiled['patterns'], isLarge: boolean): unknown {
  if (Array.isArray(schema)) return schema.map((item) => tamed(item, patterns, isLarge));
  if (!isObject(schema)) return schema;
  // The standard makes `format` a note rather than a rule.
  const { $schema: _dialect, format: _format, pattern, patternProperties, type, nullable, $ref, ...copy } = schema;
  for (const [key, value] of Object.entries(copy)) {
    if (HOLDS_SCHEMAS.has(key)) copy[key] = tamed(value, patterns, isLarge);
    else if (NAMES_SCHEMAS.has(key) && isObject(value))
      copy[key] = Object.fromEntries(
        Object.entries(value).map(([name, inner]) => [name, tamed(inner, patterns, isLarge)]),
      );
    else if (value === null && key !== 'const') delete copy[key];
  }
  // Gemini writes types in capitals, and OpenAPI has `nullable` and exclusive bounds that are flags.
  const types = [type].flat().map((name) => String(name).toLowerCase());
  if (type !== null && types.every((name) => TYPES.has(name)))
    copy.type = nullable === true ? [...types, 'null'] : types;
  if (nullable === true && Array.isArray(copy.enum)) copy.enum = [...copy.enum, null];
  if (nullable === true && Array.isArray(copy.anyOf)) copy.anyOf = [...copy.anyOf, { type: 'null' }];
  if (typeof copy.exclusiveMinimum === 'boolean')
    copy.exclusiveMinimum = copy.exclusiveMinimum ? copy.minimum : undefined;
  if (typeof copy.exclusiveMaximum === 'boolean')
    copy.exclusiveMaximum = copy.exclusiveMaximum ? copy.maximum : undefined;
  if (!Array.isArray(copy.required)) delete copy.required;

  // The interpreter's own regular expressions can backtrack for a long time, so a pattern becomes a format that RE2
  // checks.
  const matches = typeof pattern === 'string' && linearMatcher(pattern);
  if (matches) patterns.set((copy.format = PATTERN_FORMAT + patterns.size), matches);
  if (patternProperties) Object.assign(copy, { additionalProperties: true, unevaluatedProperties: true });
  if (isLarge) delete copy.uniqueItems;
  if ($ref == null) return copy;
  return Object.defineProperty(copy, '$ref', {
    get() {
      if (++referencesFollowed > MAX_REFERENCES_FOLLOWED) throw new RangeError('Too many references');
      return $ref;
    },
  });
}

/** Describes a violation without quoting the arguments, which may hold anything that a user said. */
function describe({ keyword, keywordLocation, error }: Interpreter.OutputUnit): string {
  const path = [...keywordLocation.matchAll(/\/properties\/([^/]+)/g)].map((match) => match[1]!);
  if (keyword === 'required') return `lack the required "${[...path, /"(.*)"/.exec(error)?.[1]].join('.')}"`;
  const place = path.length > 0 ? ` of "${path.join('.')}"` : '';
  return `break the ${keyword === 'format' ? 'pattern' : keyword} rule${place}`;
}

/** Completes "The arguments ...". Null where they fit, and undefined where the schema cannot be applied. */
export function schemaViolation(schema: JsonObject, value: unknown): string | null | undefined {
  interpreter ??= require('@cfworker/json-schema') as typeof Interpreter;
  referencesFollowed = 0;
  try {
    const text = JSON.stringify(schema);
    const isLarge = text.includes('uniqueItems') && JSON.stringify(value).length > LONGEST_UNIQUE;
    const key = isLarge ? `large ${text}` : text;
    let entry = compiled.get(key);
    if (!entry) {
      const patterns: Compiled['patterns'] = new Map();
      entry = {
        validator: new interpreter.Validator(tamed(schema, patterns, isLarge) as Interpreter.Schema, '2020-12'),
        patterns,
      };
      compiled.set(key, entry);
    }
    for (const [name, matches] of entry.patterns) interpreter.format[name] = matches;
    const { valid, errors } = entry.validator.validate(value);
    if (valid) return null;
    const cause = errors.find(({ keyword }) => !ONLY_WRAPS.has(keyword));
    return cause ? describe(cause) : 'hold a value where its schema allows none';
  } catch {
    return undefined;
  }
}
