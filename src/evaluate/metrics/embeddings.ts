import type { InstalledModel } from '../../local-models/installed.ts';
import type { LocalModels } from '../../local-models/local-models.ts';
import { skipped, type Outcome } from '../../model/result.ts';

export const LONGEST_EMBEDDED = 50_000;
export const TOO_LONG_TO_EMBED: Outcome = skipped(
  'too_large',
  `A text is too long to embed: the limit is ${LONGEST_EMBEDDED} characters.`,
);

/** The model reads about this much at a time. A longer text is the mean of its pieces, so that its end counts too. */
const PIECE = /\S[^]{0,800}(?=\s|$)|\S{1,240}/g;

function meanOf(pieces: string[], vectors: Float32Array[]): number[] {
  return Array.from(vectors[0]!, (_value, index) =>
    vectors.reduce((sum, vector, at) => sum + vector[index]! * pieces[at]!.length, 0),
  );
}

/** The cosine of two texts' embeddings, from 0 to 1. A negative cosine counts as 0. */
export async function embeddingCosine(
  input: string,
  reference: string,
  models: LocalModels,
  model: InstalledModel,
): Promise<number> {
  const [first, second] = [input.match(PIECE), reference.match(PIECE)];
  if (!first || !second) return 0;
  const { value: vectors } = await models.embed(model, [...first, ...second]);
  const [a, b] = [meanOf(first, vectors.slice(0, first.length)), meanOf(second, vectors.slice(first.length))];
  const dot = a.reduce((sum, value, index) => sum + value * b[index]!, 0);
  return Math.max(0, Number((dot / Math.hypot(...a) / Math.hypot(...b)).toFixed(6)));
}
