import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

/** The code blocks under one heading of a page, by language. */
export function blocksOf(page: string, heading: string): Record<string, string[]> {
  const text = readFileSync(new URL(`../../../${page}`, import.meta.url), 'utf8');
  const section = text.split(/^##+ /m).find((each) => each.startsWith(`${heading}\n`));
  assert.ok(section, `${page} has no heading "${heading}"`);
  const blocks: Record<string, string[]> = {};
  for (const [, language, code] of section.matchAll(/^```(\w*)\n(.*?)^```/gms)) (blocks[language] ??= []).push(code);
  return blocks;
}

export const BESIDE = 'docs/start-beside-azure-monitor.md';
export const THROUGH = 'docs/start-with-otlp.md';

/** One of the test apps, with each line that ends in the comment `mark` replaced by that mark's code. */
export function appWith(file: string, code: Record<string, string>) {
  let source = readFileSync(new URL(`apps/${file}`, import.meta.url), 'utf8');
  for (const [mark, lines] of Object.entries(code)) {
    const marked = new RegExp(`^( *).*(?:#|//) ${mark}$`, 'm');
    assert.match(source, marked);
    source = source.replace(marked, (_, indent) => lines.trimEnd().replaceAll(/^/gm, indent));
  }
  return source;
}
