// Logistic regressions, each a bias and then a weight for each feature. `node bench/free/fit-claims.ts FOLDER` prints
// them, and sets each bias so that 0 is the default threshold. A change here needs a new version of the evaluator.

/** The risk of one sentence, from its new words, the most of them in a row, its new pairs and its length. */
export const BY_SENTENCE: number[] = [-2.07, 0.45, 1.21, 0.69, -1.19];
/** What share of an answer is new, which tells on a short one. */
export const BY_SHARE: number[] = [-1.73, 4.4];
/** What a model adds to a sentence's risk, from the log odds that it is entailed and that it is contradicted. */
export const BY_MODEL: number[] = [-0.43, -0.15, 0.07];
