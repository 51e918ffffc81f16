import { messageOf, UserError } from './errors.ts';

/** An error as plain data, for storing it or for passing it between processes. */
export interface ErrorReport {
  code: string;
  message: string;
  suggestion?: string | undefined;
}

export function reportOf(error: unknown): ErrorReport {
  const { code, suggestion } = error instanceof UserError ? error : { code: 'internal', suggestion: undefined };
  return { code, message: messageOf(error), suggestion };
}

export function errorFrom({ code, message, suggestion }: ErrorReport): UserError {
  return new UserError(code, message, suggestion);
}
