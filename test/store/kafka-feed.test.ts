import { expect, test } from 'vitest';
import { Feed } from '../../src/log/kafka/feed.ts';
import { counts, LABEL_HEADER } from '../../src/log/kafka/records.ts';

test.each([
  ['{}', true],
  ['null', false],
  ['7', false],
  ['{', false],
])("a record labelled %s counts as Turnmark's: %s", (label, isOurs) => {
  const headers = [[Buffer.from(LABEL_HEADER), Buffer.from(label)]];
  const records = [{ offsetDelta: 0, timestampDelta: 0n, headers, value: Buffer.from('x') }];
  const batch: any = { firstOffset: 0n, lastOffsetDelta: 0, attributes: 0, firstTimestamp: 1n, records };
  const feed = new Feed({ topic: 'telemetry', partition: 0, position: 0, end: 1 }, () => {});
  feed.fill([batch]);
  expect(feed.take(Infinity).map(counts)).toEqual([isOurs]);
});
