import { ERROR_SHARE, MEAN_SCORE, PASS_RATE, resultsWith } from '../azure/results-query.ts';

const HOUR_MS = 3_600_000;
const SPLITS = {
  nothing: 'Nothing',
  service: 'Service',
  agent: 'Agent',
  version: 'Agent version',
  model: 'Model',
  dimension: 'Dimension',
};

// The filter and the dimension are the reader's own text, so they enter the query as base64.
const DIMENSION = `    dimension = tostring(customDimensions[base64_decode_tostring("{Dimension:base64}")]),\n`;
const chosen = (table: string): string => `${resultsWith(DIMENSION)}${table}
| extend part = case("{SplitBy}" == "service", service, "{SplitBy}" == "agent", agent,
    "{SplitBy}" == "version", strcat(agent, " ", agentVersion), "{SplitBy}" == "model", model,
    "{SplitBy}" == "dimension", iff(isempty(dimension), "(none)", dimension), "")
| extend label = strcat(evalName, " / ", evaluator, iff(isempty(part), "", strcat(" / ", part)))
| where label contains base64_decode_tostring("{Filter:base64}")
`;

function panel(title: string, visualization: 'table' | 'timechart', steps: string, table: string = 'results'): object {
  const isChart = visualization === 'timechart';
  const content = {
    version: 'KqlItem/1.0',
    title,
    query: chosen(table) + steps,
    size: 0,
    timeContextFromParameter: 'TimeRange',
    queryType: 0,
    resourceType: 'microsoft.insights/components',
    visualization,
    // A chart's legend would otherwise add its rates up.
    ...(isChart && { aggregation: 3 }),
    noDataMessage: 'No results. Turnmark must export the event shape to this resource.',
  };
  return { type: 3, name: title, content, ...(isChart && { customWidth: '50' }) };
}

function parameter(name: string, label: string, fields: object): object {
  return { id: name, version: 'KqlParameterItem/1.0', name, label, ...fields };
}

const overTime = (measure: string): string =>
  `| where isScored\n| summarize ${measure} by bin(timestamp, {TimeRange:grain}), label`;

const parameters = [
  parameter('TimeRange', 'Time range', {
    type: 4,
    isRequired: true,
    value: { durationMs: 24 * HOUR_MS },
    typeSettings: {
      selectableValues: [1, 4, 24, 72, 168, 720].map((hours) => ({ durationMs: hours * HOUR_MS })),
      allowCustom: true,
    },
  }),
  parameter('SplitBy', 'Split by', {
    type: 2,
    isRequired: true,
    value: 'nothing',
    jsonData: JSON.stringify(Object.entries(SPLITS).map(([value, label]) => ({ value, label }))),
  }),
  parameter('Dimension', 'Dimension', {
    type: 1,
    value: 'app.prompt_version',
    description: 'One of the `dimensions` in turnmark.yaml. It applies when Split by is Dimension.',
  }),
  parameter('Filter', 'Label contains', { type: 1, value: ' / ' }),
];

const items = [
  {
    type: 1,
    name: 'Heading',
    content: {
      json: '## Answer quality\nEach result counts once, weighted by the chance that its turn had of being sampled. Errors have no score. Turns that were skipped, such as those without content or over the judge budget, are not exported: the Turnmark dashboard shows coverage.',
    },
  },
  { type: 9, name: 'Parameters', content: { version: 'KqlParameterItem/1.0', parameters } },
  panel(
    'Evaluators',
    'table',
    `| summarize ${PASS_RATE},
    ${MEAN_SCORE},
    ${ERROR_SHARE},
    scored = countif(isScored), errors = countif(not(isScored)), estimatedScoredTurns = round(sumif(weight, isScored)) by label
| order by passPercent asc`,
  ),
  panel('Pass rate (%)', 'timechart', overTime(PASS_RATE)),
  panel('Mean score', 'timechart', overTime(MEAN_SCORE)),
  panel(
    'Worst turns',
    'table',
    `| where isScored
| summarize failures = countif(not(passed)), failed = make_set_if(strcat(evaluator, " = ", score), not(passed)),
    scoredAt = max(timestamp) by traceId, spanId, service, agent, model
| where failures > 0
| order by failures desc, scoredAt desc
| take 100`,
    'allResults',
  ),
  panel(
    'Errors',
    'table',
    `| where not(isScored)
| summarize errors = count(), latest = max(timestamp), exampleTraceId = take_any(traceId) by label, errorType
| order by errors desc`,
  ),
];

export function generate(): Record<string, string> {
  const workbook = { version: 'Notebook/1.0', items };
  return { 'config/azure/workbook.json': `${JSON.stringify(workbook, null, 2)}\n` };
}
