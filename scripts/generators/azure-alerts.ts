import { PASS_RATE, RESULTS } from '../azure/results-query.ts';

const BY_EVALUATOR = ['evalName', 'evaluator', 'service'];

const RULES = [
  {
    name: 'quality-fell',
    description:
      "An evaluator's pass rate over the last hour is below the floor. Azure also resolves this alert when too few scores arrive to tell.",
    steps: `| summarize ${PASS_RATE}, scored = countif(isScored) by ${BY_EVALUATOR.join(', ')}
| where scored >= {minimumSample}`,
    dimensions: BY_EVALUATOR,
    condition: {
      metricMeasureColumn: 'passPercent',
      operator: 'LessThan',
      threshold: "[parameters('passPercentFloor')]",
    },
    windowSize: 'PT1H',
  },
  {
    name: 'evaluator-failing',
    description: "Too many of an evaluator's results in the last hour are errors.",
    steps: `| summarize errorPercent = 100 * sumif(weight, not(isScored)) / sum(weight), attempts = count() by ${BY_EVALUATOR.join(', ')}
| where attempts >= {minimumSample}`,
    dimensions: BY_EVALUATOR,
    condition: {
      metricMeasureColumn: 'errorPercent',
      operator: 'GreaterThan',
      threshold: "[parameters('errorPercentCeiling')]",
    },
    windowSize: 'PT1H',
  },
  {
    // Skipped results are not exported, so lost content or a spent budget shows only as fewer scores.
    name: 'scores-missing',
    description:
      "An evaluator has far fewer scores in the last hour than its eval's busiest evaluator, compared with the day before.",
    steps: `| summarize recent = countif(isScored and timestamp > ago(1h)), earlier = countif(isScored and timestamp <= ago(1h)) by ${BY_EVALUATOR.join(', ')}
| as perEvaluator
| join kind=inner (perEvaluator | summarize mostRecent = max(recent), mostEarlier = max(earlier) by evalName, service) on evalName, service
| extend expected = 1.0 * mostRecent * earlier / mostEarlier
| where mostEarlier > 0 and expected >= {minimumSample}
| project ${BY_EVALUATOR.join(', ')}, percentOfUsual = 100 * recent / expected`,
    dimensions: BY_EVALUATOR,
    condition: { metricMeasureColumn: 'percentOfUsual', operator: 'LessThan', threshold: 50 },
    windowSize: 'P1D',
  },
  {
    name: 'results-stopped',
    description:
      'An eval that had results in the last day has had none for an hour. Azure also resolves this alert after a day without results.',
    steps: `| summarize lastHour = sumif(weight, timestamp > ago(1h)), lastDay = count() by evalName, service
| where lastDay >= {minimumSample}`,
    dimensions: ['evalName', 'service'],
    condition: { metricMeasureColumn: 'lastHour', operator: 'LessThan', threshold: 1 },
    windowSize: 'P1D',
  },
];

const describe = (description: string): object => ({ metadata: { description } });
const percent = { type: 'int', minValue: 0, maxValue: 100 };

const template = {
  $schema: 'https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#',
  contentVersion: '1.0.0.0',
  parameters: {
    appInsightsId: { type: 'string', ...describe('The resource id of the Application Insights resource.') },
    location: { type: 'string', defaultValue: '[resourceGroup().location]', ...describe("That resource's region.") },
    actionGroupIds: { type: 'array', defaultValue: [], ...describe('The action groups to notify.') },
    namePrefix: { type: 'string', defaultValue: 'turnmark', ...describe("The start of each rule's name.") },
    passPercentFloor: { ...percent, defaultValue: 80, ...describe('Alert below this pass rate.') },
    errorPercentCeiling: { ...percent, defaultValue: 20, ...describe('Alert above this share of errors.') },
    minimumSample: { type: 'int', minValue: 1, defaultValue: 50, ...describe('Say nothing on fewer results.') },
  },
  variables: Object.fromEntries(RULES.map(({ name, steps }) => [name, `${RESULTS}results\n${steps}`])),
  resources: RULES.map(({ name, description, dimensions, condition, windowSize }) => ({
    type: 'Microsoft.Insights/scheduledQueryRules',
    apiVersion: '2021-08-01',
    name: `[concat(parameters('namePrefix'), '-${name}')]`,
    location: "[parameters('location')]",
    kind: 'LogAlert',
    properties: {
      description,
      enabled: true,
      severity: 2,
      scopes: ["[parameters('appInsightsId')]"],
      evaluationFrequency: 'PT15M',
      windowSize,
      autoMitigate: true,
      criteria: {
        allOf: [
          {
            query: `[replace(variables('${name}'), '{minimumSample}', string(parameters('minimumSample')))]`,
            timeAggregation: 'Average',
            ...condition,
            dimensions: dimensions.map((dimension) => ({ name: dimension, operator: 'Include', values: ['*'] })),
            failingPeriods: { numberOfEvaluationPeriods: 1, minFailingPeriodsToAlert: 1 },
          },
        ],
      },
      actions: { actionGroups: "[parameters('actionGroupIds')]" },
    },
  })),
};

export function generate(): Record<string, string> {
  return { 'config/azure/alerts.json': `${JSON.stringify(template, null, 2)}\n` };
}
