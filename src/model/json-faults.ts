export const CODE_FENCE = 'This is a Markdown code fence. Delete it.';
const STRAY_COMMA = 'This has a comma with nothing after it. Delete the comma.';

/** What editing by hand or pasting leaves behind. */
const FAULTS: [RegExp, string][] = [
  [/^[ \t]*```/m, CODE_FENCE],
  [/^[ \t]*(\/\/|\/\*|#)/m, 'This is a comment, which JSON does not allow. Delete it.'],
  [/\}\r\{/, 'These lines end in a carriage return alone. Save the file with LF or CRLF line ends.'],
  [/^\s*\{.*\},\s*$/, STRAY_COMMA],
];

/** What Python's `print` or a word processor writes in place of JSON. Strings match too, so that they are passed over. */
const STRING_OR_STRAY =
  /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|,(?=\s{0,200}[\]}])|(?:NaN|-?Infinity|None|True|False|['‘’“”])(?<=[:,[{]\s{0,200}(?:-?\w{3,8}|['‘’“”]))/g;

function strayProblem(found: string): string {
  if (found === ',') return STRAY_COMMA;
  if (found.length === 1) return `This has the quote ${found}, which JSON does not allow. Write ".`;
  const instead = found === 'True' || found === 'False' ? found.toLowerCase() : 'null';
  return `This has ${found.replace('-', '')}, which JSON does not allow. Write ${instead}.`;
}

export interface JsonFault {
  line: number;
  problem: string;
}

/** Why `text` is not JSON, where the cause is a common one. */
export function commonJsonFault(text: string): JsonFault | undefined {
  const lineAt = (offset: number): number => text.slice(0, offset).split('\n').length;
  const fault = FAULTS.find(([pattern]) => pattern.test(text));
  if (fault) return { line: lineAt(text.search(fault[0])), problem: fault[1] };
  const stray = text.matchAll(STRING_OR_STRAY).find(([found]) => !found.startsWith('"'));
  return stray && { line: lineAt(stray.index), problem: strayProblem(stray[0]) };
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
