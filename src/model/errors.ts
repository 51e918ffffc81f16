/** A problem that the user can fix. It is shown as it stands, so it never holds a key, a token or conversation text. */
export class UserError extends Error {
  /** A stable snake_case name. `not_found` and `conflict` also choose the API's status. */
  readonly code: string;
  readonly suggestion: string | undefined;

  constructor(code: string, message: string, suggestion?: string) {
    super(message);
    this.code = code;
    this.suggestion = suggestion;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
