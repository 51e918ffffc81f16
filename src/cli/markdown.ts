import { oneLine } from './layout.ts';

/** Only within a code span does a pull request leave links, mentions, images and HTML alone. */
export function literal(text: string, length: number = 160): string {
  const line = oneLine(text, length).replaceAll('`', "'").replaceAll('\\', '∖').replaceAll('|', '\\|');
  return line === '' ? '' : `\`${line}\``;
}

export function markdownTable(head: string[], rows: (string | number)[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
