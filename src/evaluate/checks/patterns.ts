/** One pattern, in any case, that matches where any of `patterns` does. */
export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

/** Without quotations and code, which are someone else's words, and with plain apostrophes. */
export function ownWords(text: string): string {
  return text.replaceAll('’', "'").replaceAll(/```[^]*?(?:```|$)|`[^`\n]*`|"[^"\n]*"|“[^”\n]{0,400}”|^>.*/gm, ' ');
}
