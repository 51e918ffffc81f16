import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const proseOf = (page: string) => readFileSync(page, 'utf8').replaceAll(/^```.*?^```/gms, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link in the manual leads to a file, and to a heading that it has', () => {
  const links = globSync(['*.md', 'docs/*.md']).flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return { page, link, isSound: existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) };
    }),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(({ isSound }) => !isSound)).toEqual([]);
});
