import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { azdSpelling, ownSpelling } from './key-spellings.ts';

export interface Problem {
  path: PropertyKey[];
  message: string;
}

/** ` Did you mean "x"?`, or nothing where there are no names to choose from. */
export function didYouMean(name: string, valid: readonly string[]): string {
  return valid.length === 0 ? '' : ` Did you mean "${closest(name, valid)}"?`;
}

/** The object and array schemas that `schema` can stand for, seen through wrappers, pipes and unions. */
function shapesOf(schema: z.core.$ZodType): z.core.$ZodType[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(shapesOf);
  if (schema instanceof z.ZodPipe) return [schema.in, schema.out].flatMap(shapesOf);
  const { innerType } = schema._zod.def as { innerType?: z.core.$ZodType };
  return innerType ? shapesOf(innerType) : [schema];
}

function childrenOf(shape: z.core.$ZodType, key: PropertyKey): z.core.$ZodType[] {
  if (shape instanceof z.ZodArray) return [shape.element];
  if (shape instanceof z.ZodRecord) return [shape.valueType];
  const child = shape instanceof z.ZodObject ? (shape.shape[String(key)] ?? shape.def.catchall) : undefined;
  return child ? [child] : [];
}

function keysAt(schema: z.core.$ZodType, path: PropertyKey[]): string[] {
  let shapes = shapesOf(schema);
  for (const key of path) shapes = shapes.flatMap((shape) => childrenOf(shape, key)).flatMap(shapesOf);
  return shapes.flatMap((shape) => (shape instanceof z.ZodObject ? Object.keys(shape.shape) : []));
}

/** Ranks a union's failed branches, so that the error reported is that of the branch which came closest. */
function distance(branch: z.core.$ZodIssue[]): number {
  const isWrongKind = branch.some(
    ({ path, code }) => path.length === 0 && code !== 'unrecognized_keys' && code !== 'custom',
  );
  return branch.length + (isWrongKind ? 1000 : 0);
}

/** Turns a schema's complaints into sentences that name the key, and the nearest valid name where one is unknown. */
export function explainIssues(schema: z.ZodType, issues: z.core.$ZodIssue[], base: PropertyKey[] = []): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path];
    const where = z.core.toDotPath(path);
    if (issue.code === 'unrecognized_keys') {
      const valid = keysAt(schema, path).filter((key) => !issue.keys.includes(key));
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: valid.includes(ownSpelling(key))
          ? `"${key}" and "${ownSpelling(key)}" mean the same; give one.`
          : `Unknown key "${key}"${where && ` in ${where}`}.${didYouMean(key, /[A-Z]/.test(key) ? valid.map(azdSpelling) : valid)}`,
      }));
    }
    if (issue.code === 'invalid_union') {
      const [nearest] = issue.errors.toSorted((a, b) => distance(a) - distance(b));
      if (nearest && distance(nearest) < 1000) return explainIssues(schema, nearest, path);
    }
    if (issue.code === 'invalid_type' && issue.input === undefined && where) {
      return [{ path, message: `${where} is required.` }];
    }
    if (issue.input === null && where) {
      return [{ path, message: `${where} has no value. Give it one, or delete it.` }];
    }
    return [{ path, message: where ? `${where}: ${issue.message}` : issue.message }];
  });
}
