import type { z } from 'zod';

/** One operation of the admin API. The server, the typed client and the OpenAPI file are all derived from these. */
export interface Route<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Below `/api/v1`, with `{name}` for an input field that travels in the path. */
  path: string;
  summary: string;
  /** An object. Fields outside the path travel in the query for GET and DELETE, else in the JSON body. */
  input: Input;
  output: Output;
}

export type Routes = Record<string, Route>;

/** What implements a set of routes. It is given checked input. */
export type Handlers<Set extends Routes> = {
  [Name in keyof Set]: (
    input: z.output<Set[Name]['input']>,
  ) => z.output<Set[Name]['output']> | Promise<z.output<Set[Name]['output']>>;
};

/** What callers see of a set of routes, whether it runs in this process or on a sidecar. */
export type Service<Set extends Routes> = {
  [Name in keyof Set]: (input: z.input<Set[Name]['input']>) => Promise<z.output<Set[Name]['output']>>;
};

export const API_PREFIX = '/api/v1';

export function hasBody(route: Route): boolean {
  return route.method === 'PUT' || route.method === 'POST';
}
