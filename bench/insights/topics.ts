// How well topics match the intents that people gave a set of questions.
// node bench/insights/topics.ts QUESTIONS.csv      (columns: text, category; uses the embedding model where one is pulled)
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { loadConfig } from '../../src/config/load.ts';
import { classifierOf, fitTopics, NO_TOPICS, WORDS, type SampledSubject } from '../../src/insights/topics/model.ts';
import { termsOf } from '../../src/insights/topics/terms.ts';
import { LocalModels } from '../../src/local-models/local-models.ts';
import { seededRandom } from '../../test/support/random.ts';

function entropyOf(values: unknown[]): number {
  const shares = [...Map.groupBy(values, (value) => value).values()].map(({ length }) => length / values.length);
  return -shares.reduce((sum, share) => sum + share * Math.log(share), 0);
}

/** Normalised by the mean of the two entropies. Questions without a topic count as one group. */
function mutualInformation(first: unknown[], second: unknown[]): string {
  const apart = entropyOf(first) + entropyOf(second);
  return (
    (2 * (apart - entropyOf(first.map((value, index) => JSON.stringify([value, second[index]]))))) /
    apart
  ).toFixed(3);
}

const random = seededRandom(2);
const rows = parse<{ text: string; category: string }>(readFileSync(process.argv[2]!), { columns: true })
  .map((row) => ({ ...row, order: random() }))
  .sort((a, b) => a.order - b.order);
const intents = rows.map(({ category }) => category);

function measure(label: string, space: string, embeddings?: Float32Array[]): void {
  const sample = rows.map(({ text }, id): SampledSubject => {
    return {
      id,
      terms: termsOf(text),
      embedding: embeddings?.[id],
      conversation: `${id}`,
      asker: `${id}`,
      topic: null,
    };
  });
  const atOnce = sample.map(classifierOf(fitTopics(NO_TOPICS, sample, space, new Set(intents).size)));
  let model = NO_TOPICS;
  for (let size = 20; size < 1.25 * sample.length; size = Math.ceil(1.25 * size))
    model = fitTopics(model, sample.slice(0, size), space);
  const arriving = sample.map(classifierOf(model));
  console.log(
    `| ${label} | ${mutualInformation(atOnce, intents)} | ${mutualInformation(arriving, intents)}, ${model.topics.length} topics |`,
  );
}

console.log('| Normalised mutual information | With as many groups as intents | As traffic arrives |\n|---|---|---|');
measure('Words', WORDS);
using models = new LocalModels(loadConfig(undefined).models);
const model = models.installed('embedding');
if (model) {
  const embeddings: Float32Array[] = [];
  for (let at = 0; at < rows.length; at += 200) {
    embeddings.push(
      ...(
        await models.embed(
          model,
          rows.slice(at, at + 200).map(({ text }) => text),
        )
      ).value,
    );
  }
  measure('Embeddings', model.sha256, embeddings);
}
