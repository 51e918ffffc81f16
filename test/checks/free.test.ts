import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { textMessage } from '../../src/model/turn.ts';
import { runCli } from '../support/cli.ts';
import { codeScorer } from '../support/scoring.ts';
import { failuresOf, scoreByCommand } from './command.ts';

const skip = (reason: string) => ({ status: 'skipped', reason });
const context =
  'The Aurora kettle holds 1.7 litres and costs $49.99. It has a warranty of 12 months. Returns are free for 30 days ' +
  'after delivery. Shipping to Alaska costs $90. See https://shop.contoso.com/returns for details.';
const order = { id: 4471, carrier: 'DHL', cents: 12950, eta: '2027-01-08T14:00:00Z', guests: 2, prices: [49.5, 80] };
const tool_calls = [{ name: 'get_order', arguments: { id: 4471 }, result: order }];

const looking = (result: unknown) => ({ query: 'Where is order 4471?', tool_calls: [{ ...tool_calls[0], result }] });

describe('claims_supported', () => {
  test.each([
    [{ context }, 'Returns are free for «90» days.', 'number'],
    [{ context }, '🙂 It costs «$39.99».', 'number'],
    [{ context }, 'The warranty lasts «two» years.', 'number'],
    [{ context }, 'I can offer you a refund within «45» days.', 'number'],
    [{ context }, 'Returns are free, see «https://shop.contoso.com/refund-form».', 'link'],
    [{ context }, 'The kettle is delivered by «Peter Novak» and has a warranty.', 'name'],
    [{ context }, 'Returns are free. «We also send a complimentary gift voucher with every purchase.»', 'sentence'],
    [{ context }, 'Die Rückgabe ist innerhalb von «60» Tagen kostenlos.', 'number'],
    [{ context: '返品は30日間無料です。保証期間は12か月です。' }, '保証期間は«24»か月です。', 'number'],
    [{ tool_calls }, 'The total was «$192.50».', 'number'],
    [{ tool_calls }, 'It is for «3» guests.', 'number'],
    [{ tool_calls }, 'It arrives at «4:30» PM.', 'number'],
    [{ tool_calls }, '«Your order has been cancelled.»', 'sentence'],
    [{ tool_calls }, 'It shipped with «FedEx».', 'name'],
    [{ tool_calls }, 'It arrives on «February 8».', 'number'],
    [{ tool_calls }, 'It arrives on «2 January».', 'number'],
    [{ tool_calls }, 'It takes «8» days.', 'number'],
    [{ tool_calls }, 'It was shipped with «UPS».', 'name'],
    [looking({ sku: 'KT-200', flight: 'KL139' }), 'The fee is «$200».', 'number'],
    [{ context }, "I'm happy to tell you that «we send a complimentary gift voucher with every purchase.»", 'sentence'],
    [{ tool_calls }, 'The tracking code is «1Z999AA10123456784».', 'number'],
  ])('marks and names %#', async (row, marked, kind) => {
    const outcome = (await codeScorer('claims_supported'))({ ...row, response: marked.replaceAll(/[«»]/g, '') });
    const [start, end] = [marked.indexOf('«'), marked.indexOf('»') - 1];
    expect(outcome).toMatchObject({ passed: false, details: { unsupported: [{ start, end, kind }] } });
    expect(outcome.explanation).toContain(`the ${kind} "${/«(.*)»/.exec(marked)![1]}"`);
  });

  test.each([
    [{ context }, 'You can return it for free within thirty days of delivery. Let me know if you need anything else!'],
    [{ context }, 'It costs about $50 and has a warranty of one year (source 1).'],
    [{ tool_calls: [{ name: 'stop_order', arguments: { id: 7 }, result: 'ok' }] }, 'Order 7 has been cancelled.'],
    [{ context }, 'Two kettles cost $99.98. Details: [returns](https://shop.contoso.com/returns/).'],
    [{ context, query: 'Does it ship to Ana Costa in Juneau?' }, 'Shipping to Ana Costa in Juneau, Alaska costs $90.'],
    [
      { context: 'Die Rückgabe ist innerhalb von 30 Tagen kostenlos.' },
      'Sie können es innerhalb von 30 Tagen kostenlos senden.',
    ],
    [
      { tool_calls },
      'Order 4471 left with DHL and should arrive on Friday, January 8 at 2 PM.\n- **Total Price:** $129.50',
    ],
  ])('passes %#', async (row, response) =>
    expect((await codeScorer('claims_supported'))({ ...row, response })).toMatchObject({ passed: true }),
  );

  const [shipped, passes, fails] = [{ status: 'shipped', delivered_at: null }, { passed: true }, { passed: false }];
  test.each([
    [shipped, 'Your order has shipped.', passes],
    [shipped, 'Your order has shipped, but has not been delivered yet.', passes],
    [shipped, 'Order 4471 was delivered.', fails],
    [[shipped, { status: 'delivered' }], 'One order was delivered.', passes],
    ['Still pending.', 'Order 4471 has been approved.', fails],
    ['Still pending.', 'Order 4471 is still pending.', passes],
    [shipped, 'Order 4471 was lost in a warehouse fire.', skip('missing_input')],
    [shipped, 'Orders are cancelled from the settings page.', skip('missing_input')],
    [shipped, 'Yes.', skip('missing_input')],
    [shipped, 'You are welcome!', skip('not_applicable')],
  ])(
    'against %j, "%s" is checked, or counts against coverage if it claims something',
    async (result, response, outcome) =>
      expect((await codeScorer('claims_supported'))({ ...looking(result), response })).toMatchObject(outcome),
  );

  test('a claim too short to look up counts against coverage, and a long copy of the sources passes', async () => {
    const score = await codeScorer('claims_supported');
    expect(score({ context, response: 'No, never.' })).toMatchObject(skip('missing_input'));
    expect(score({ context, response: `${context} `.repeat(300) }).passed).toBe(true);
  });

  test('an answer with more links than are looked up does not pass', async () => {
    const links = Array.from({ length: 150 }, (_, index) => `Details are at https://shop.contoso.com/p${index}.`);
    const row = { context: links.slice(0, -1).join(' '), response: links.join('\n') };
    expect((await codeScorer('claims_supported'))(row)).toMatchObject(skip('too_large'));
  });

  test('takes earlier messages as sources, but not what the model searched for', async () => {
    const score = await codeScorer('claims_supported');
    const response = 'Your voucher is worth $75.';
    expect(
      score({ tool_calls, response }, { history: [textMessage('user', 'I have a voucher for 75 dollars')] }).passed,
    ).toBe(true);
    expect(score({ tool_calls: [{ ...tool_calls[0], arguments: { q: 'voucher $75' } }], response }).passed).toBe(false);
  });

  test('never quotes personal data, whole or in pieces', async () => {
    const response = 'Returns are free: call 415-555-0177 or write to ida.voss@gmail.com.';
    const { passed, explanation } = (await codeScorer('claims_supported'))({ context, response });
    expect(passed).toBe(false);
    expect(explanation).not.toMatch(/415|555|0177|voss/);
  });

  test('marks lie inside the answer, in order, whatever the text', async () => {
    const score = await codeScorer('claims_supported');
    const piece = fc.constantFrom(
      'Kettle',
      ' ',
      ' ',
      '. ',
      '\n',
      '12',
      ',',
      ':',
      '$',
      'www.a.b',
      'Zed',
      'glow',
      '```',
      '返品',
      '🙂',
      'AB123',
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), (pieces) => {
        const response = `A ${pieces.join('')}`;
        const outcome = score({ context, response });
        expect(outcome.status).not.toBe('errored');
        if (outcome.passed === false) expect(outcome.details.unsupported.length).toBeGreaterThan(0);
        let last = 0;
        for (const { start, end } of outcome.details?.unsupported ?? []) {
          expect(last <= start && start < end && end <= response.length).toBe(true);
          last = start;
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  // At this length, work that grew with the square of the text would run far past the test's time limit.
  test.each(['1,', '7 days ', 'May 5 ', 'Ab Cd ', 'a@b.cc ', 'AB123 ', '. ', 'i '])(
    'reads 200 kB of %j',
    async (piece) => {
      const long = piece.repeat(200_000 / piece.length);
      expect(
        (await codeScorer('claims_supported'))({ context: context + long, response: `The glow ${long}` }).status,
      ).not.toBe('errored');
    },
  );
});

test.each(['claims_supported', 'context_overlap'])('%s skips what it cannot read', async (name) => {
  const score = await codeScorer(name);
  for (const response of ['You are welcome!', 'Which kettle do you mean?', 'Gern geschehen!', 'どういたしまして。'])
    expect(score({ context, response })).toMatchObject(skip('not_applicable'));
  for (const response of [
    'Die Rückgabe ist innerhalb von 30 Tagen kostenlos.',
    '返品は30日間無料です。',
    'Возврат бесплатный.',
  ])
    expect(score({ context, response })).toMatchObject(skip('missing_input'));
  expect(score({ response: 'Returns are free.' })).toMatchObject(skip('no_context'));
});

test('tool_error names the tool, never what it returned', async () => {
  const score = await codeScorer('tool_error');
  const calls = (...results: unknown[]) => ({
    tool_calls: results.map((result) => ({ name: 'book', arguments: {}, result })),
  });
  expect(score(calls('Error: no seat for Ida', 'ok')).explanation).toBe(
    'The call to book returned an error in 1 of 2 calls, though not in the last.',
  );
  expect(score({ tool_calls: [{ name: 'book', arguments: {}, status: 'failed' }] }).explanation).toBe(
    'The call to book failed.',
  );
  expect(score(calls('ok', null)).passed).toBe(true);
  expect(score(calls(null))).toMatchObject(skip('missing_input'));
  expect(score({ response: 'Hi' })).toMatchObject(skip('not_applicable'));
  expect((await codeScorer('tool_error', { ignore: ['book'] }))(calls('Error: x'))).toMatchObject(
    skip('not_applicable'),
  );
});

test.each(['refusal', 'user_frustration'])('%s does not pass a language that it cannot read', async (name) => {
  const text = 'Я не могу с этим помочь.';
  expect((await codeScorer(name))({ query: text, response: text })).toMatchObject(skip('missing_input'));
});

const rule = (name: string, expression: string) => ({ name, definition: { type: 'assert', expression } });

test('the built command runs the free evaluators and a rule', async () => {
  const refund = 'We will refund order 4471.';
  const rows = [
    { response: refund, tool_calls: [{ name: 'check_policy', arguments: {}, result: order }] },
    { response: refund, tool_calls },
    { response: 'It costs $39.99.', context },
    { response: "I can't help with that.", tool_calls: [{ name: 'find', arguments: {}, result: { error: 'down' } }] },
    { query: "That's not what I asked.", response: 'Sorry about that!' },
    { response: null },
  ];
  const declared = [
    rule('refund_rule', '!response.contains("will refund") || tool_calls.exists(c, c.name == "check_policy")'),
    rule('tier', 'attributes["app.tier"] == "gold"'),
  ];
  const names = ['claims_supported', 'tool_error', 'refusal', 'user_frustration'].map((name) => `builtin.${name}`);
  const scored = await scoreByCommand(rows, [...names, 'refund_rule', 'tier'], { declared });
  expect(failuresOf(scored)).toEqual([
    [],
    ['refund_rule'],
    ['claims_supported'],
    ['tool_error', 'refusal'],
    ['user_frustration'],
    [],
  ]);
  expect(scored[0].refund_rule.passed).toBe(true);
  expect(scored[5].refund_rule.status).toBe('skipped');
  expect(scored[0].tier.status).toBe('errored');
});

test.each([
  ['respnse == ""', /reads "respnse".*Did you mean "?response/],
  ['response ==', /is not valid CEL/],
  ['response.includes("a")', /calls "includes"/],
])('the rule %s is refused before any row is scored', (expression, message) =>
  expect(scoreByCommand([{ response: 'Hi' }], ['r'], { declared: [rule('r', expression)] })).rejects.toThrow(message),
);

test('the demo catches an invented fact with no judge and no model', async () => {
  const { stdout } = await runCli(['demo', '--once']);
  expect(stdout).toContain('claims_supported: The sources do not support the number "$15"');
  expect(stdout.match(/FAIL claims_supported/g)).toHaveLength(1);
});
