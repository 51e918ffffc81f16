import { expect, test } from 'vitest';
import { chatSpans } from '../support/otlp.ts';
import { startSidecar } from '../support/sidecar.ts';
import { evalIn, numbered, openService, uses } from './support.ts';

test('dataset add takes each question once, and different ones first', async () => {
  const sidecar = await startSidecar({ config: { evals: [{ name: 'live', evaluators: uses('pii_leak') }] } });
  const queries = [
    'Do you sell bulbs?',
    ...numbered(3, (index) => `Where is order ${index}?`),
    ...numbered(6, (index) => (index % 2 ? 'Whom do I ask?' : 'whom do I ask')),
  ];
  for (const query of queries) await sidecar.sendSpans(chatSpans({ query, response: 'Ask ann@harbour.io' }));
  await sidecar.scoredTurns(queries.length);
  const { service } = await openService({}, sidecar.dir);
  const { added, repeats } = await service.addTurnsToDataset({ name: 'bugs', eval: 'live', limit: 3 });
  expect(added.map(({ query }) => String(query).slice(0, 4).toLowerCase()).toSorted()).toEqual([
    'do y',
    'wher',
    'whom',
  ]);
  expect(repeats).toBe(5);
  const cli = evalIn(sidecar.dir);
  expect((await cli('dataset add bugs --eval live')).stdout).toMatch(/bugs: 2\.[^]*repeating a question: 5/);
  expect((await cli('dataset add bugs --eval live --keep-repeats -o json')).json().added).toBe(5);
});
