import { expect, it } from 'vitest';
import { COMMON_JUDGES, fixedTokens } from '../../scripts/judge-tokens.ts';

it.each([
  [['output_quality'], 2000],
  [COMMON_JUDGES, 2500],
])('asks %j in one call of at most %i fixed tokens, schema included', async (names, most) => {
  const { calls, prompt, schema } = await fixedTokens(names);
  expect(calls).toBe(1);
  expect(prompt + schema).toBeLessThanOrEqual(most);
});
