const BUILTIN = /^builtin\./;

/** `builtin.relevance` is `relevance`. A custom evaluator's name stays as it is. */
export function bareName(evaluator: string): string {
  return evaluator.replace(BUILTIN, '');
}

/** What an eval's use of an evaluator calls its results. */
export function resultName({ name, evaluator }: { name?: string | undefined; evaluator: string }): string {
  return name ?? bareName(evaluator);
}
