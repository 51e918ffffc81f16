/** The trace id in a text that is one: 32 hexadecimal digits, the same with a UUID's dashes, or a W3C traceparent. */
export function traceIdIn(text: string): string | undefined {
  const lower = text.trim().toLowerCase();
  const bare = /^[\da-f]{2}-([\da-f]{32})-[\da-f]{16}-[\da-f]{2}$/.exec(lower)?.[1] ?? lower.replaceAll('-', '');
  return /^[\da-f]{32}$/.test(bare) ? bare : undefined;
}
