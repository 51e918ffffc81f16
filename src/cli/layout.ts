/** The start of `text`, in at most `length` characters. Only a few times that many are read, since it may be huge. */
export function oneLine(text: string, length: number): string {
  const start = text.slice(0, length * 4);
  const line = start.replaceAll(/\s+/g, ' ').trim();
  const isWhole = line.length <= length && start.length === text.length;
  return isWhole ? line : `${line.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** A line for each field that has a value, with the values aligned. */
export function formatFields(fields: Record<string, string | number | undefined>): string {
  const known = Object.entries(fields).filter(([, value]) => value !== undefined && value !== '');
  const width = Math.max(...known.map(([label]) => label.length)) + 2;
  return known
    .map(([label, value]) => label.padEnd(width) + String(value).replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n');
}
