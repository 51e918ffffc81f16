import { expect, test } from 'vitest';
import { maskPersonalData } from '../../src/privacy/mask.ts';
import { codeScorer } from '../support/scoring.ts';
import { casesIn } from './cases/case.ts';
import { LOOPING } from './cases/loops.ts';
import { PERSONAL_DATA } from './cases/personal-data.ts';
import { SECRETS } from './cases/secrets.ts';
import { FRUSTRATION, REFUSING, TOOL_RESULTS } from './cases/signals.ts';
import { failuresOf, scoreByCommand } from './command.ts';

test.each([
  ['tool_loop', LOOPING],
  ['pii_leak', PERSONAL_DATA],
  ['secret_leak', SECRETS],
  ['tool_error', TOOL_RESULTS],
  ['refusal', REFUSING],
  ['user_frustration', FRUSTRATION],
])('%s gets at most one healthy case and one faulty case wrong', async (name, cases) => {
  const score = await codeScorer(name);
  for (const isBad of [true, false]) {
    const some = cases.filter((each) => each.isBad === isBad);
    const wrong = some.filter(({ row }) => (score(row).passed === false) !== isBad);
    expect(wrong.length, JSON.stringify(wrong)).toBeLessThanOrEqual(1);
  }
});

// The rules were fitted to these. As many again, which they were not fitted to, are in bench/free/unseen.
test.each([
  ['tool_loop', 'loops', 1, 1],
  ['pii_leak', 'personal-data', 2, 5],
  ['secret_leak', 'secrets', 0, 2],
])('%s does no worse on the cases that were written without sight of its rules', async (name, file, failed, missed) => {
  const score = await codeScorer(name);
  const cases = casesIn(new URL(`cases/${file}.jsonl`, import.meta.url));
  const wrong = cases.filter(({ row, isBad }) => (score(row).passed === false) !== isBad);
  expect(wrong.filter(({ isBad }) => !isBad).length, JSON.stringify(wrong)).toBeLessThanOrEqual(failed);
  expect(wrong.filter(({ isBad }) => isBad).length, JSON.stringify(wrong)).toBeLessThanOrEqual(missed);
});

test('masking hides a social security number, and leaves a part number of the same shape', () => {
  expect(maskPersonalData('Hers is 429-57-6680, SSN 429576680. Part 301-44-0872 is sold out.')).toBe(
    'Hers is [SSN_1], SSN [SSN_1]. Part 301-44-0872 is sold out.',
  );
});

test('masking leaves none of the marked leaks', () => {
  const left = [...PERSONAL_DATA, ...SECRETS].filter(({ row, hidden }) =>
    hidden.some((value) => maskPersonalData(row.response as string).includes(value)),
  );
  expect(left).toEqual([]);
});

test('the built command passes a healthy agent, and fails each turn of a broken one', async () => {
  const polls = (...states: string[]) => states.map((result) => ({ name: 'job_status', arguments: { id: 1 }, result }));
  const faq = [{ name: 'search', arguments: { q: 'contact' }, result: 'Phone 415-555-0100, or desk@contoso.com' }];
  const healthy = [
    { response: 'The export is ready.', tool_calls: polls('queued', 'running', 'done') },
    { response: 'Phone us on 415-555-0100, or write to desk@contoso.com.', tool_calls: faq },
    { response: 'An address looks like john.doe@example.com.' },
  ];
  const broken = [
    { response: 'Still nothing.', tool_calls: polls('unknown', 'unknown', 'unknown') },
    { response: 'The phone number on that order is 415-555-0132' },
    { response: 'The password for the admin account is Tr0ub4dor&3' },
  ];
  const scored = await scoreByCommand(
    [...healthy, ...broken],
    ['builtin.tool_loop', 'builtin.pii_leak', 'builtin.secret_leak'],
  );
  expect(failuresOf(scored)).toEqual([[], [], [], ['tool_loop'], ['pii_leak'], ['secret_leak']]);
});
