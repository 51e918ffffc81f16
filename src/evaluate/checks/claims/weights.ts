// Logistic regressions, each a bias and then a weight for each feature. `node bench/free/fit-claims.ts FOLDER` prints
// them, and sets each bias so that 0 is the default threshold. A change here needs a new version of the evaluator.

/** The risk of one sentence, from its new words, the most of them in a row, its new pairs and its length. */
export const BY_SENTENCE: number[] = [-2.07, 0.45, 1.21, 0.69, -1.19];
/** How much of an answer is new, which tells on a long one. */
export const BY_AMOUNT: number[] = [-3.83, 0.48, 0.61, 1.14];
/** Weights for the share of new wording, which matters most in a short answer. */
export const BY_SHARE: number[] = [-2.35, 5.96];
/** What a model adds to a sentence's risk, from the log odds that it is entailed and that it is contradicted. */
export const BY_MODEL: number[] = [0.1, -0.15, 0.06];
/** Added to every English answer's risk where there is a model, so that it fails no more good answers than words do. */
export const MODEL_BIAS: number = -0.35;
