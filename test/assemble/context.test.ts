import { describe, expect, it } from 'vitest';
import { Assembler } from '../../src/assemble/assembler.ts';
import { assemblySchema } from '../../src/config/sections/assembly.ts';
import { dimensionsSchema } from '../../src/config/sections/dimensions.ts';
import { joinTurns } from '../../src/model/conversation.ts';
import { createTurn } from '../../src/model/turn.ts';
import { chatSpans } from '../support/otlp.ts';
import { replay } from '../support/turns.ts';
import { agent, chat, request, root, span, turnsOf } from './spans.ts';

const [Q, A] = ['When does the ferry leave?', 'It leaves at seven.'];
const run = (name = 'a', parent = 'root', start = 10, attributes = {}) => [
  span(`${name}chat`, name, start + 1, start + 8, chat(`${Q} ${name}`, A)),
  span(name, parent, start, start + 9, { ...agent('ferry'), ...attributes }),
];
const withDimensions = (...dimensions: string[]) =>
  new Assembler({ limits: { ...assemblySchema.parse({}), dimensions } });
const conversation = (id: string) => ({ 'gen_ai.conversation.id': id });

describe('conversation and user ids', () => {
  it("are found on the agent span's sibling, in any order of arrival", () => {
    const spans = [span('handler', 'root', 1, 30, { ...conversation('c1'), 'enduser.id': 42 }), ...run(), root()];
    for (const ordered of [spans, spans.toReversed()]) {
      const [{ turn, operations }] = replay(ordered.map((each) => request([each])));
      for (const each of [turn, ...operations()]) expect(each).toMatchObject({ conversationId: 'c1', userId: '42' });
    }
  });

  it('go to the turn that ran under or beside each, where one trace has several', () => {
    const beside = [1, 2].flatMap((n) => [
      span(`h${n}`, 'root', n * 100, n * 100 + 50, conversation(`c${n}`)),
      ...run(`a${n}`, 'root', n * 100 + 10),
    ]);
    const nested = [span('job', 'root', 500, 600), span('h3', 'job', 501, 502, conversation('c3'))];
    const turns = turnsOf(...beside, ...run('a0', 'root', 300), ...nested, ...run('a3', 'job', 510), root());
    expect(turns.map((turn) => turn.conversationId)).toEqual(['c1', 'c2', null, 'c3']);
  });

  it("are not taken from another turn's agent, an outgoing request or a service that was called", () => {
    const outgoing = span('get', 'root', 1, 5, { 'session.id': 'db' }, { kind: 3 });
    const callee = span('serve', 'get', 2, 4, { 'session.id': 'theirs' }, { kind: 2 });
    const turns = turnsOf(
      ...run('a', 'root', 10, conversation('c1')),
      ...run('b', 'root', 50),
      callee,
      outgoing,
      root(),
    );
    expect(turns.map((turn) => turn.conversationId)).toEqual(['c1', null]);
  });
});

describe('dimensions', () => {
  it('come from any span or resource of the trace, the nearest first', () => {
    const keys = ['app.locale', 'app.prompt', 'app.beta', 'region', 'frontend', 'absent', 'constructor'];
    const requests = [
      request([span('lookup', 'root', 1, 2, { 'app.locale': 'nl', 'app.prompt': 1 }, { kind: 3 })], { frontend: 'v9' }),
      request(run('a', 'root', 10, { 'app.prompt': 2, 'app.beta': false }), { region: 'west' }),
      request([root()], { region: 'east' }),
    ];
    expect(replay(requests, 0, withDimensions(...keys))[0].turn.dimensions).toEqual({
      'app.locale': 'nl',
      'app.prompt': '2',
      'app.beta': 'false',
      region: 'west',
      frontend: 'v9',
    });
  });

  it('have at most 200 values, and a value that is gone for a day makes room', () => {
    const assembler = withDimensions('tenant');
    const valueAt = (tenant: string, now: number) => {
      assembler.add(request(chatSpans({ attributes: { tenant } })), { offset: 0, now });
      return assembler.closeDue(now + 1000)[0].turn.dimensions!.tenant;
    };
    for (let n = 0; n < 200; n++) expect(valueAt(`t${n}`, n)).toBe(`t${n}`);
    expect([valueAt('new', 300), valueAt('t0', 301), valueAt('new', 25 * 3_600_000)]).toEqual(['(other)', 't0', 'new']);
  });

  it.each([
    [['a', 'a']],
    [['turnmark.eval.name']],
    [['gen_ai.input.messages']],
    [Array.from({ length: 17 }, (_, n) => `key${n}`)],
  ])('are refused as %j', (keys) => expect(dimensionsSchema.safeParse(keys).success).toBe(false));
});

describe('sampling upstream', () => {
  it.each([
    [{ '_MS.sampleRate': 12.5 }, '', 0.125],
    [{ 'microsoft.sample_rate': 50 }, 'ot=th:c', 0.5],
    [{ 'applicationinsights.internal.sample_rate': '20' }, '', 0.2],
    [{}, 'ot=th:c', 0.25],
    [{}, 'vendor=x, ot=rv:ffffffffffffff;th:08;p:1,b=c', 31 / 32],
    [{}, 'ot=th:ffffffffffffff', 2 ** -56],
    [{}, 'ot=th:0', undefined],
    [{}, 'not=th:8,ot=th:8g', undefined],
    [{ '_MS.sampleRate': 100 }, 'ot=th:8', undefined],
    [{ '_MS.sampleRate': 0, 'microsoft.sample_rate': 'many' }, '', undefined],
  ])('reads %j and "%s" as %s', (attributes, traceState, probability) => {
    const [turn] = turnsOf(...run(), span('root', '', 0, 99, attributes, { kind: 2, traceState }));
    expect(turn.upstreamProbability).toBe(probability);
  });

  it('gives a conversation the chance that any of its turns was kept', () => {
    const joined = (...chances: any[]) => joinTurns(chances.map((p) => createTurn({ upstreamProbability: p })));
    expect([joined(0.5, 0.5), joined(0.5, undefined)].map((turn) => turn.upstreamProbability)).toEqual([
      0.75,
      undefined,
    ]);
  });
});
