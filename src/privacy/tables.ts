import { textBefore } from './finding.ts';

/** How far above a cell its heading is looked for, which keeps the work linear in the text. */
const REACH = 4000;
const SEPARATORS = ['|', '\t', ';', ','];

/** The heading of the column that `index` stands in, where the lines around it are a Markdown or CSV table. */
export function headingAbove(text: string, index: number): string | undefined {
  const lead = textBefore(text, index, 30)
    .replace(/[ "]+$/, '')
    .at(-1);
  const separator = SEPARATORS.find((each) => each === lead);
  if (!separator) return undefined;
  const before = textBefore(text, index, REACH);
  if (!before.includes('\n')) return undefined;
  const lines = before.slice(before.lastIndexOf('\n\n') + 1).split('\n');
  const column = lines.pop()!.split(separator).length - 1;
  const first = lines.findLastIndex((line) => !line.includes(separator) && !/^[-+=]+$/.test(line)) + 1;
  return lines
    .slice(first)
    .find((line) => line.includes(separator))
    ?.split(separator)[column];
}
