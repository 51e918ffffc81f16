import type { EvalDefinition } from '../config/sections/eval.ts';

/** The `columns` of rows that have not been read yet: any name may turn out to be among them. */
export const UNKNOWN_COLUMNS: string[] = [];

export function mayHaveColumn(columns: readonly string[] | undefined, name: string): boolean {
  return columns === UNKNOWN_COLUMNS || (columns?.includes(name) ?? false);
}

/** The `columns` to compile an eval over turns with. Only a user's own query adds any to a turn's fields. */
export function columnsOfSource({ source }: EvalDefinition): string[] | undefined {
  return source?.type === 'app_insights' && source.query !== undefined ? UNKNOWN_COLUMNS : undefined;
}
