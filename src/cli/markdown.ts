import { oneLine } from './layout.ts';

/** Wraps users' text in a code span, the only place where a pull request does not render links, mentions or HTML. */
export function literal(text: string, length: number = 160): string {
  const line = oneLine(text, length).replaceAll('`', "'").replaceAll('\\', '∖').replaceAll('|', '\\|');
  return line === '' ? '' : `\`${line}\``;
}

export function markdownTable(head: string[], rows: (string | number)[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
