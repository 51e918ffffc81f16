import * as fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { isObject, tryParseJson } from '../../src/model/json.ts';
import { logger } from '../../src/telemetry/logger.ts';
import { loadCaptures } from '../support/captures.ts';
import { recordsOf, replay } from '../support/turns.ts';
import { calls, chat, request, span, TRACE } from './spans.ts';

const captures = loadCaptures().filter(({ bodies }) => bodies.length > 0);
const bystander = request([span('other', '', 0, 1, chat('Hello?', 'Hello.'))]);

const WORDS =
  'role content parts type text user assistant tool tool_call tool_calls message messages choices kwargs id name __proto__ toString';
const word = fc.constantFrom(...WORDS.split(' '));
const { nonsense } = fc.letrec<any>((tie) => ({
  nonsense: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 0, -1, true, '', '[{', '{"', '"', 'null'),
    word,
    fc.array(tie('nonsense'), { maxLength: 3 }),
    fc.dictionary(word, tie('nonsense'), { maxKeys: 4, noNullPrototype: true }),
  ),
}));

/** Replaces some value within `value`, following `path` into objects and into JSON text. */
function spoil(value: any, path: number[], replacement: unknown): any {
  const parsed = typeof value === 'string' ? tryParseJson(value) : value;
  const keys = isObject(parsed) || Array.isArray(parsed) ? Object.keys(parsed) : [];
  if (path.length === 0 || keys.length === 0) return replacement;
  const key = keys[path[0] % keys.length];
  const copy: any = Array.isArray(parsed) ? [...parsed] : { ...(parsed as object) };
  copy[key] = spoil(copy[key], path.slice(1), replacement);
  return typeof value === 'string' ? JSON.stringify(copy) : copy;
}

const faults = vi.spyOn(logger, 'error');

function expectWellFormed(closed: any[]) {
  expect(faults).not.toHaveBeenCalled();
  expect(closed.find(({ turn }) => turn.traceId === TRACE).turn).toMatchObject({ response: 'Hello.', skip: null });
  for (const turn of closed.flatMap((each) => [each.turn, ...each.operations()])) {
    const texts = [
      turn.system,
      turn.query,
      turn.response,
      turn.responseId,
      turn.agentName,
      turn.conversationId,
      ...turn.context,
    ];
    expect(texts.every((text) => text === null || typeof text === 'string')).toBe(true);
    expect(turn.skip !== null || (turn.query !== null && !!turn.response)).toBe(true);
    expect(() => JSON.stringify(turn)).not.toThrow();
  }
}

it('survives any damage to real telemetry, which affects no other turn', () => {
  const change = fc.record({
    at: fc.nat(),
    other: fc.nat(),
    path: fc.array(fc.nat(), { minLength: 1, maxLength: 6 }),
    value: nonsense,
  });
  const property = fc.property(
    fc.nat(captures.length - 1),
    fc.array(change, { minLength: 4, maxLength: 12 }),
    (index, changes) => {
      const requests: any[] = captures[index].bodies.map(recordsOf);
      const records = requests.flatMap(({ spans, logs }) => spans ?? logs);
      const holders = records.flatMap((record) => [record, ...(record.events ?? [])]);
      for (const { at, other, path, value } of changes) {
        const holder = holders[at % holders.length];
        if (other % 9 === 0) holder.parentSpanId = records[other % records.length].spanId;
        else if (holder.body) holder.body = spoil(holder.body, path.slice(1), value);
        else if (Object.keys(holder.attributes).length > 0) holder.attributes = spoil(holder.attributes, path, value);
      }
      expectWellFormed(replay([...requests, bystander]));
    },
  );
  fc.assert(property, { seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? 1500), endOnFailure: true });
}, 600_000);

it('survives values and traces nested thousands deep', () => {
  const deep = '['.repeat(20_000) + ']'.repeat(20_000);
  const traceId = 'b2'.repeat(16);
  const spans = [
    span('a', '', 0, 1, { ...chat('Hi', 'Hi.'), 'gen_ai.input.messages': deep }),
    span('b', 's0', 0, 1, chat('Hi', calls('tool', deep))),
    ...Array.from({ length: 15_000 }, (_, at) => span(`s${at}`, `s${at + 1}`, 0, 1)),
  ];
  expectWellFormed(replay([request(spans.map((each) => ({ ...each, traceId }))), bystander]));
});
