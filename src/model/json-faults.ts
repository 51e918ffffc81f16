export const CODE_FENCE = 'This is a Markdown code fence. Delete it.';

/** What editing by hand or pasting leaves behind. */
const FAULTS: [RegExp, string][] = [
  [/^[ \t]*```/m, CODE_FENCE],
  [/^[ \t]*(\/\/|\/\*|#)/m, 'This is a comment, which JSON does not allow. Delete it.'],
  [/\}\r\{/, 'These lines end in a carriage return alone. Save the file with LF or CRLF line ends.'],
  [/,\s{0,200}[\]}][\s,\]}]{0,200}$|^\s*\{.*\},\s*$/, 'This has a comma with nothing after it. Delete the comma.'],
  [/[:,[]\s{0,200}-?Infinity\s{0,200}[,\]}]/, 'This has Infinity, which JSON does not allow. Write null.'],
];

export interface JsonFault {
  line: number;
  problem: string;
}

/** Why `text` is not JSON, where the cause is a common one. */
export function commonJsonFault(text: string): JsonFault | undefined {
  const fault = FAULTS.find(([pattern]) => pattern.test(text));
  return fault && { line: text.slice(0, text.search(fault[0])).split('\n').length, problem: fault[1] };
}

/** Where and why `text` is not JSON. The parser's own message is not used, since it would quote the text. */
export function jsonFault(text: string): JsonFault {
  const common = commonJsonFault(text);
  if (common) return common;
  let line = 1;
  try {
    JSON.parse(text);
  } catch (error) {
    line = Number(/\(line (\d+) column \d+\)$/.exec(String(error))?.[1] ?? 1);
  }
  return { line, problem: 'The JSON is not valid here or below. Look for a stray comma, or a missing end.' };
}
