import { didYouMean } from '../../config/issues.ts';
import { builtinEvaluators, UNSUPPORTED } from '../../evaluate/catalogue.ts';
import { UserError } from '../../model/errors.ts';
import { bareName } from '../../model/evaluator-name.ts';
import { formatTable } from '../table.ts';

export type Builtin = Awaited<ReturnType<typeof builtinEvaluators>>[0];

/** Lists the built-in evaluators, by the names that an eval uses. */
export async function listBuiltins(): Promise<Builtin[]> {
  return (await builtinEvaluators()).map((builtin) => ({ ...builtin, name: `builtin.${builtin.name}` }));
}

/** Returns undefined for a custom evaluator's name, and throws for an unknown `builtin.` name. */
export async function builtinNamed(name: string): Promise<Builtin | undefined> {
  if (!name.startsWith('builtin.')) return undefined;
  const all = await listBuiltins();
  const found = all.find((builtin) => builtin.name === name);
  if (found) return found;
  const advice = UNSUPPORTED.get(bareName(name));
  const meant = didYouMean(
    name,
    all.map((builtin) => builtin.name),
  );
  throw new UserError(
    'invalid_config',
    advice ? `${name} is not supported. ${advice}` : `Unknown evaluator "${name}".${meant}`,
  );
}

export function formatBuiltins(builtins: Builtin[]): string {
  return formatTable(
    ['NAME', 'KIND', 'SCALE', 'PASSES AT', 'NEEDS', 'SUMMARY'],
    builtins.map(({ name, kind, scale, inputs, summary }) => [
      name,
      kind,
      `${scale.min} to ${scale.max}`,
      `${scale.direction === 'increase' ? '>=' : '<='} ${scale.threshold}`,
      inputs.required.join(', '),
      summary,
    ]),
  );
}
