import { expect, it } from 'vitest';
import { decodeLogs, decodeSpans } from '../../src/otlp/decode.ts';
import { longRun, RUN_FORMATS } from '../support/long-run.ts';
import { createAssembler, replay } from '../support/turns.ts';
import { chat, request, root, span } from './spans.ts';

const decoded = (run: ReturnType<typeof longRun>) =>
  run
    .map(({ signal, bytes }) => (signal === 'logs' ? { logs: decodeLogs(bytes) } : { spans: decodeSpans(bytes) }))
    .toArray();

it.each(RUN_FORMATS)('holds a history that is repeated as %s once', (format) => {
  // About 4 MB are sent.
  const requests = decoded(longRun({ format, calls: 40, historyBytes: 200_000 }));
  const closed = replay(requests, 1000, createAssembler({ max_open_size: '600kB' }));
  expect(closed).toMatchObject([
    { cause: 'complete', turn: { query: 'Find why the build fails.', response: 'A path is misspelt.', skip: null } },
  ]);
  const [{ turn, operations }] = closed;
  expect(turn.toolCalls.map(({ result }: any) => result.split(':')[0])).toEqual(
    Array.from({ length: 39 }, (_, at) => `File ${at}`),
  );
  expect(
    operations()
      .map(({ steps }: any) => steps.length)
      .at(-1),
  ).toBe(78);
});

it("gives up the largest trace at the limit, and leaves another service's waiting turn alone", () => {
  const waiting = request([span('call', 'root', 1, 2, chat('Is it open?', 'Yes, until six.'))]);
  const run = decoded(longRun({ format: 'attribute', calls: 20, historyBytes: 900_000 }));
  const closed = replay([waiting, ...run, request([root()])], 10, createAssembler({ max_open_size: '500kB' }));
  expect(closed.map(({ turn }) => [turn.query, turn.skip?.reason])).toEqual([
    ['Is it open?', undefined],
    ['Find why the build fails.', 'too_large'],
  ]);
  expect(closed[1].turn.skip.detail).toMatch(/max_open_size .* 0\.\d MiB/);
});
