/**
 * Defines `allResults`: one row for each result, however often it was delivered, with the number of turns that it
 * stands for as its `weight`. It reads the `event` shape, and never the explanation, which Azure may keep in another
 * table. Rates are taken from `results`, which leaves out the turns that were judged for being suspicious.
 */
export const resultsWith = (moreColumns: string): string => `let allResults = customEvents
| where name == "gen_ai.evaluation.result"
| extend resultId = tostring(customDimensions["turnmark.result.id"])
| where isnotempty(resultId)
| project timestamp, resultId, traceId = operation_Id, spanId = operation_ParentId,
    service = cloud_RoleName,
    evalName = tostring(customDimensions["turnmark.eval.name"]),
    evaluator = tostring(customDimensions["gen_ai.evaluation.name"]),
    agent = tostring(customDimensions["gen_ai.agent.name"]),
    agentVersion = tostring(customDimensions["gen_ai.agent.version"]),
    model = tostring(customDimensions["turnmark.turn.model"]),
    score = todouble(customDimensions["gen_ai.evaluation.score.value"]),
    passed = tostring(customDimensions["gen_ai.evaluation.score.label"]) == "pass",
    errorType = tostring(customDimensions["error.type"]),
${moreColumns}    weight = 1.0 / todouble(customDimensions["turnmark.sample.probability"])
| summarize arg_min(timestamp, *) by resultId
| extend isScored = isempty(errorType);
let results = allResults | where evaluator !endswith "_targeted";
`;

export const RESULTS = resultsWith('');

/** An error has no score, so it is in neither part of the rate. Three decimals keep rare failures in sight. */
export const PASS_RATE = `passPercent = round(100 * sumif(weight, isScored and passed) / sumif(weight, isScored), 3)`;
export const MEAN_SCORE = 'meanScore = round(sumif(weight * score, isScored) / sumif(weight, isScored), 3)';
/** Skipped results are not exported, so Azure can show the share of errors but not coverage. */
export const ERROR_SHARE = 'errorPercent = round(100 * sumif(weight, not(isScored)) / sum(weight), 2)';
