const TOKEN =
  /\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]|\\[pPx]\{[^}]*\}|\\.|\(\?[a-zA-Z]+\)|\((?:\?(?:[a-zA-Z-]*:|P?<\w+>))?|\.\*\??|./gsu;
const UNICODE_CLASSES: Record<string, string> = { w: String.raw`\pL\pN_`, d: String.raw`\p{Nd}`, s: String.raw`\s\pZ` };
const NOT_WORD = `[^${UNICODE_CLASSES.w}]`;

function widened(token: string): string {
  if (token.startsWith('['))
    return token.replaceAll(/\\(.)/gs, (escape, name: string) => UNICODE_CLASSES[name] ?? escape);
  const name = /^\\([wds])$/i.exec(token)?.[1];
  return name ? `[${name < 'a' ? '^' : ''}${UNICODE_CLASSES[name.toLowerCase()]}]` : token;
}

/**
 * Imitates `\b`. RE2 has no lookaround, so this consumes the neighbouring character, which works only if nothing else
 * needs it.
 */
function boundary(tokens: string[], index: number): string {
  const before = tokens.slice(0, index).findLast((token) => !token.startsWith('('));
  const after = tokens.slice(index + 1).find((token) => token !== ')');
  const isFree = (token: string | undefined): boolean => token === undefined || token === '|' || token.startsWith('.*');
  if ([before, after].some((token) => token === ' ' || token === '\\s')) return '';
  if (isFree(before) || before === '^') return `(?:^|${NOT_WORD})`;
  return isFree(after) || after === '$' ? `(?:$|${NOT_WORD})` : '\\b';
}

/**
 * Foundry's patterns are Python's, in which `$` allows a final line break and `\w`, `\d`, `\s` and `\b` know every
 * script. RE2's know ASCII alone, which is the same thing on ASCII text.
 */
export function asInPython(pattern: string, isAsciiText: boolean): string {
  const tokens = pattern.match(TOKEN) ?? [];
  const rewritten = tokens.map((token, index) => {
    if (token === '$') return '(?:\\n?\\z|$)';
    if (token === '\\Z') return '\\z';
    if (isAsciiText) return token;
    return token === '\\b' ? boundary(tokens, index) : widened(token);
  });
  return rewritten.join('');
}
