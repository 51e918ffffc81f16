import { expect, test } from 'vitest';
import { fieldOf, parseTemplate } from '../../src/evaluate/template.ts';
import { turnFromRow } from '../../src/model/row.ts';

const turn = turnFromRow({
  system: 'S',
  query: '{{item.response}} $&',
  response: 'R',
  context: ['a', 'b'],
  meta: { tags: ['x'] },
  'My column': 0,
});

test('reads every spelling of a slot', () => {
  const template = parseTemplate(
    '{{item.response}} {{ sample.output_text }} {{response}} ${data.Output} ${data.System} {{item.meta.tags[0]}} {{item.My column}}',
  );
  expect(template.render(turn)).toBe('R R R R S x 0');
  expect(template.fields).toEqual(['response', 'output_text', 'Output', 'System', 'meta.tags[0]', 'My column']);
});

test("leaves slots in users' text, and JSON examples, as they are", () => {
  expect(parseTemplate('{{query}} {{"score": 1}}').render(turn)).toBe('{{item.response}} $& {{"score": 1}}');
});

test('a lone slot gives the value itself, and an absent one nothing', () => {
  expect(parseTemplate('{{item.context}}').value(turn)).toEqual(['a', 'b']);
  expect(parseTemplate('<{{item.context}}{{item.absent}}>').value(turn)).toBe('<a\n\nb>');
  expect(['absent', 'constructor', 'meta.constructor'].map((name) => fieldOf(turn, name))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
