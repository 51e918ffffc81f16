// What one turn's results add to Application Insights, as bytes of JSON before gzip.
import { Mapper } from '../../src/export/app-insights/mapper.ts';
import { encodeResults } from '../../src/export/results.ts';
import { sampleResult, sampleTurn } from '../../test/support/results.ts';

const KEY = '00000000-1111-2222-3333-444444444444';
const CHECKS = ['response_finished', 'pii_leak', 'secret_leak'];
const JUDGES = ['groundedness', 'relevance', 'coherence', 'fluency'];

function resultOf(name: string, isJudged: boolean) {
  const { criterion, outcome } = sampleResult();
  return sampleResult({
    criterion: { ...criterion, name, evaluator: `builtin.${name}`, judgeModel: isJudged ? 'gpt-4.1-mini' : null },
    outcome: { ...outcome, explanation: 'x'.repeat(isJudged ? 200 : 40) },
  });
}

const results = [...CHECKS.map((name) => resultOf(name, false)), ...JUDGES.map((name) => resultOf(name, true))];
const turn = sampleTurn({
  responseId: `chatcmpl-${'x'.repeat(29)}`,
  conversationId: crypto.randomUUID(),
  resource: { 'service.name': 'support-app', 'service.instance.id': crypto.randomUUID() },
});

const table = [['span'], ['event'], ['trace'], ['span', 'event', 'trace']].map((shapes: any) => {
  const payloads = encodeResults([{ turn, results, settings: { shapes, comment: false } }]);
  const rows = payloads.flatMap(({ signal, bytes }) => new Mapper(KEY).map(signal, bytes));
  const lines = rows.map(({ bytes, start, end }) => bytes.toString('utf8', start, end));
  const properties = lines.map((line) => JSON.stringify(JSON.parse(line).data.baseData.properties));
  return {
    shapes: shapes.join(),
    rows: rows.length,
    properties: properties.join('').length,
    envelopes: lines.join('').length,
  };
});
console.table(table);
