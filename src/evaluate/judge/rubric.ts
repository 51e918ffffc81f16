import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Scale } from '../../model/result.ts';
import { PASS_OR_FAIL } from '../scales.ts';
import { RULES } from './applicability.ts';
import { SECTIONS } from './fence.ts';

const FOLDER = new URL('rubrics/', import.meta.url);

export const SCALES = {
  one_to_five: { type: 'ordinal', min: 1, max: 5, direction: 'increase', threshold: 3 },
  pass_fail: PASS_OR_FAIL,
  detected: { type: 'boolean', min: 0, max: 1, direction: 'decrease', threshold: 0 },
  severity: { type: 'ordinal', min: 0, max: 7, direction: 'decrease', threshold: 3 },
} satisfies Record<string, Scale>;

const keysOf = <Table extends object>(table: Table): (keyof Table & string)[] =>
  Object.keys(table) as (keyof Table & string)[];

const common = {
  /** Raised whenever the same turn could get another score. */
  version: z.coerce.string(),
  kind: z.enum(['judge', 'safety']).default('judge'),
  summary: z.string(),
  required: z.array(z.string()),
  optional: z.array(z.string()).default([]),
  /** Whether it can also grade a whole conversation. */
  conversations: z.boolean().default(false),
  scale: z.enum(keysOf(SCALES)),
};

const singleSchema = z.strictObject({
  ...common,
  sees: z.array(z.enum(SECTIONS)),
  must_not_see: z.array(z.enum(SECTIONS)).default([]),
  /** What decides it without a model; see applicability.ts. */
  rules: z.array(z.enum(keysOf(RULES))).default([]),
  /** Completes "Not applicable where", for a case that only the judge can recognise. */
  not_applicable: z.strictObject({ turn: z.string().optional(), conversation: z.string().optional() }).default({}),
  rubric: z.string().trim(),
});

const compositeSchema = z.strictObject({ ...common, parts: z.array(z.string()) });

export type SingleRubric = z.output<typeof singleSchema> & { name: string };
export type CompositeRubric = z.output<typeof compositeSchema> & { name: string };

export function rubricNames(): string[] {
  return readdirSync(FOLDER).map((file) => file.replace(/\.yaml$/, ''));
}

export function readRubric(name: string): SingleRubric | CompositeRubric {
  const file = parse(readFileSync(new URL(`${name}.yaml`, FOLDER), 'utf8'));
  return { name, ...('parts' in file ? compositeSchema : singleSchema).parse(file) };
}
