import { expect, it } from 'vitest';
import { structured, structuredPrompt } from '../../src/assemble/messages/values.ts';

it('reads a prompt the same whichever prompt came before it', () => {
  const prompts = [
    '[]',
    '[ ]',
    '[,1]',
    '[1]',
    '[12]',
    '[1,]',
    '[1,2]',
    '[1, [2]',
    '[1,2],[3]',
    '[{"a":"x"}]',
    '[{"a":"x"},{"b":"]',
    '[{"a":"x"},{"b":"]"}]',
    '[{"a":"y"},{"b":"]"}]',
  ];
  for (const before of prompts) {
    for (const prompt of prompts) {
      structuredPrompt(before);
      expect(structuredPrompt(prompt), `${prompt} after ${before}`).toEqual(structured(prompt));
    }
  }
});
