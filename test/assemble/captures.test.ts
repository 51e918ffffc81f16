import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadCaptures } from '../support/captures.ts';
import {
  createAssembler,
  expectTurns,
  inspectionOf,
  recordsOf,
  replay,
  withoutTextsOfFailures,
} from '../support/turns.ts';

describe.each(loadCaptures())('$name', ({ bodies, expected }) => {
  const requests = () => bodies.map(recordsOf);
  const check = (closed: any[], turns = expected.turns) =>
    expectTurns(
      closed.map(({ turn }) => inspectionOf(turn)),
      { turns },
    );

  it('in order', () => check(replay(requests())));

  it('with seconds between requests', () => check(replay(requests(), 2000), withoutTextsOfFailures(expected.turns)));

  it('with log records one at a time, after the spans', () => {
    const spans = requests().flatMap((request) => request.spans ?? []);
    const logs = requests()
      .flatMap((request) => request.logs ?? [])
      .map((log) => ({ logs: [log] }));
    check(replay([{ spans }, ...logs], 200), withoutTextsOfFailures(expected.turns));
  });

  it('repeated and shuffled within the quiet period', () => {
    const twice = [...bodies, ...bodies];
    const orders = fc.shuffledSubarray(twice, { minLength: twice.length });
    fc.assert(
      fc.property(orders, (order) => check(replay(order.map(recordsOf), 90 / twice.length))),
      { seed: 7, numRuns: 8, endOnFailure: true },
    );
  });

  it('is not emitted again, by this process or the next', () => {
    const assembler = createAssembler();
    const closed = replay(requests(), 0, assembler);
    expect(replay(requests(), 0, assembler)).toEqual([]);
    const spanIds = new Set<string>(closed.flatMap((turn) => turn.spanIds));
    expect(
      replay(
        requests(),
        2000,
        createAssembler({}, () => spanIds),
      ),
    ).toEqual([]);
  });
});
