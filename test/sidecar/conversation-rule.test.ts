import { expect, test } from 'vitest';
import { ConversationHolder } from '../../src/pipeline/conversation-rule.ts';

const LIMITS = { idle: 100, max_age: 250 };

function ended(times: number[], now: number, ...starts: number[]) {
  const holder = new ConversationHolder<{ receivedAt: number }>(LIMITS, starts);
  for (const receivedAt of times) holder.add('talk', { receivedAt });
  return [...holder.takeDue(now)].map((turns) => turns.map(({ receivedAt }) => receivedAt));
}

test('a conversation ends at a pause or at its greatest age, however late it is looked at', () => {
  expect(ended([0, 50], 149)).toEqual([]);
  expect(ended([0, 50], 150)).toEqual([[0, 50]]);
  expect(ended([150, 0, 50], 9999)).toEqual([[0, 50], [150]]);
  expect(ended([0, 90, 180, 270], 300)).toEqual([[0, 90, 180]]);
});

test('a burst is cut at exactly 500 turns', () => {
  const burst = Array.from({ length: 1200 }, () => 0);
  expect(ended(burst, 1).map(({ length }) => length)).toEqual([500, 500]);
  expect(ended(burst, 100).map(({ length }) => length)).toEqual([500, 500, 200]);
});

test('time spent stopped is not a pause', () => {
  expect(ended([0], 199, 100)).toEqual([]);
  expect(ended([0, 140], 240, 100)).toEqual([[0, 140]]);
  expect(ended([0, 140], 300, 200)).toEqual([[0], [140]]);
  expect(ended([0, 140], 300, 100, 200)).toEqual([[0, 140]]);
});
