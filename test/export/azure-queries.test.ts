import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dropRules } from '../../src/export/content/drop.ts';
import { rewrite } from '../../src/export/content/rewrite.ts';
import { encodeResults } from '../../src/export/results.ts';
import { checkKusto, propertiesRead } from '../support/kusto.ts';
import { ALL_SHAPES, ERRORED, sampleResult, sampleTurn } from '../support/results.ts';
import { capturedRequests, envelopesOf } from './harness.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const workbook = JSON.parse(read('config/azure/workbook.json'));
const alerts = JSON.parse(read('config/azure/alerts.json'));

// What the portal and the deployment put in the place of each parameter.
const PARAMETERS: any = {
  SplitBy: 'dimension',
  'Dimension:base64': btoa('app.locale'),
  'Filter:base64': 'IC8g',
  'TimeRange:grain': '15m',
  minimumSample: '50',
};
const filled = (query: string) => query.replace(/\{([\w:]+)\}/g, (whole, name) => PARAMETERS[name] ?? whole);

const shipped: [string, string][] = [
  ...workbook.items
    .filter(({ type }: any) => type === 3)
    .map(({ name, content }: any) => [name, filled(content.query)]),
  ...Object.entries<string>(alerts.variables).map(([name, query]) => [name, filled(query)]),
];
const documented = globSync(['README.md', 'docs/**/*.md']).flatMap((path) =>
  [...read(path).matchAll(/```(?:kusto|kql)\n(.*?)```/gs)].map(([, query], index): [string, string] => [
    `${path} #${index + 1}`,
    query,
  ]),
);

const results = encodeResults([
  { turn: sampleTurn(), results: [sampleResult(), sampleResult({ outcome: ERRORED })], settings: ALL_SHAPES },
]);

const BASE_TYPES = {
  RequestData: /\b(requests|AppRequests)\b/,
  RemoteDependencyData: /\b(dependencies|AppDependencies)\b/,
  MessageData: /\b(traces|AppTraces)\b/,
  EventData: /\b(customEvents|AppEvents)\b/,
  ExceptionData: /\bexceptions\b/,
};

/** The properties that `query` reads and that no envelope in the tables it names has. */
function missingFrom(envelopes: any[], query: string) {
  const rows = envelopes.filter(({ data }) => BASE_TYPES[data.baseType as keyof typeof BASE_TYPES].test(query));
  return propertiesRead(query).filter((key) => !rows.some(({ data }) => key in data.baseData.properties));
}

const emitted = [...capturedRequests(), ...results].flatMap(({ signal, bytes }) => envelopesOf(signal, bytes));

test('the checks find an unknown column, a wrong type and a misspelt property', () => {
  expect(checkKusto('customEvents | where nmae == "x"').errors).toHaveLength(1);
  expect(checkKusto('customEvents | summarize count() by customDimensions').errors).toHaveLength(1);
  expect(missingFrom(emitted, 'traces | project customDimensions["gen_ai.evaluation.score.value"]')).toHaveLength(1);
});

test.each([...shipped, ...documented])('%s type-checks, and reads only what is emitted', (_name, query) => {
  expect(checkKusto(query).errors).toEqual([]);
  expect(missingFrom(emitted, query)).toEqual([]);
});

test.each(shipped)('%s counts a result once, with its weight, and works under content: drop', (_name, query) => {
  expect(query).toContain('summarize arg_min(timestamp, *) by resultId');
  expect(propertiesRead(query)).toEqual(expect.arrayContaining(['turnmark.result.id', 'turnmark.sample.probability']));
  const withoutContent = results.flatMap((payload) =>
    envelopesOf(
      payload.signal,
      rewrite(
        payload,
        dropRules(() => 'hash'),
      ).bytes,
    ),
  );
  expect(missingFrom(withoutContent, query)).toEqual([]);
});

test("each alert's query gives the columns that its rule names", () => {
  expect(alerts.resources).toHaveLength(4);
  for (const { properties } of alerts.resources) {
    const [{ query, metricMeasureColumn, dimensions }] = properties.criteria.allOf;
    const { columns } = checkKusto(filled(alerts.variables[/variables\('(.*?)'\)/.exec(query)![1]]));
    expect(columns).toEqual(expect.arrayContaining([metricMeasureColumn, ...dimensions.map(({ name }: any) => name)]));
  }
  const used = new Set(
    read('config/azure/alerts.json')
      .matchAll(/parameters\('(\w+)'\)/g)
      .map(([, name]) => name),
  );
  expect(used).toEqual(new Set(Object.keys(alerts.parameters)));
});
