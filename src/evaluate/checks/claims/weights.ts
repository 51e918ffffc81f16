// Logistic regressions, each a bias and then a weight for each feature. `node bench/free/fit-claims.ts FOLDER` prints
// them, and sets each bias so that 0 is the default threshold. A change here needs a new version of the evaluator.

/** How much of an answer is new, which tells on a long answer. */
export const BY_AMOUNT: number[] = [-3.84, 0.47, 0.63, 1.15];
/** What share of an answer is new, which tells on a short one. */
export const BY_SHARE: number[] = [-2.35, 5.98];
