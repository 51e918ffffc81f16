import type { z } from 'zod';
import { explainIssues } from '../config/issues.ts';
import { UserError } from '../model/errors.ts';
import type { Handlers, Route, Routes, Service } from './route.ts';

export function checkInput<Input extends z.ZodType>(route: Route<Input>, input: unknown): z.output<Input> {
  const parsed = route.input.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = explainIssues(route.input, parsed.error.issues).map((problem) => problem.message);
  throw new UserError('invalid_request', problems.join('\n'));
}

/** Calls handlers in this process, with the same input checks as over HTTP. */
export function localService<Set extends Routes>(routes: Set, handlers: Handlers<Set>): Service<Set> {
  const calls = Object.entries(routes).map(([name, route]) => [
    name,
    async (input: unknown) => handlers[name]!(checkInput(route, input) as never),
  ]);
  return Object.fromEntries(calls) as Service<Set>;
}
