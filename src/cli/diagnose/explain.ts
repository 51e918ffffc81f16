import { traceIdSchema } from '../../api/erase.ts';
import { loadCommandConfig } from '../../config/load.ts';
import { explainTrace, type EvalExplanation } from '../../diagnose/explain.ts';
import { UserError } from '../../model/errors.ts';
import { runningSidecar, statusOfSidecar } from '../connection.ts';
import { print, printJson, type GlobalOptions } from '../output.ts';

function describe(result: EvalExplanation['results'][number]): string {
  switch (result.status) {
    case 'scored':
      return `${result.passed ? 'pass' : 'FAIL'}, score ${Number(result.score.toFixed(3))}. ${result.explanation}`;
    case 'skipped':
      return `skipped (${result.reason}). ${result.detail}`;
    case 'errored':
      return `ERROR (${result.cause}). ${result.detail}`;
    case 'pending':
      return `waiting for ${result.isAdmitted ? 'its verdict' : 'its turn at the judge or evaluator'}.`;
  }
}

export async function explain(id: string, options: GlobalOptions): Promise<void> {
  const traceId = traceIdSchema.safeParse(id.replaceAll('-', '')).data;
  if (!traceId) throw new UserError('usage', `"${id}" is not a trace id, which has 32 hex digits.`);
  const config = loadCommandConfig(options.config);
  const sidecar = runningSidecar(config);
  const status = sidecar && (await statusOfSidecar(sidecar).catch(() => undefined));
  // The sidecar may have exporters whose variables this shell lacks.
  const exporters = [...config.exporters, ...(status?.exporters ?? [])].map(({ name }) => name);
  const explanation = await explainTrace(config, traceId, [...new Set(exporters)]);
  const problems = status?.problems.filter(({ kind }) => kind !== 'exporter') ?? [];
  const exports = explanation.exports.map((entry) => ({
    ...entry,
    last_error: status?.exporters.find(({ name }) => name === entry.exporter)?.last_error ?? null,
  }));
  if (options.output === 'json')
    return printJson({ ...explanation, exports, problems, is_sidecar_running: sidecar !== undefined });

  const { state, why, spans, logs, turns } = explanation;
  print(`Trace ${traceId}: ${state.replace('_', ' ')}. ${why}`);
  if (spans + logs > 0) print(`The log holds ${spans} span(s) and ${logs} log record(s) of it.`);
  for (const turn of turns) {
    const link = sidecar && turn.id !== null ? `  ${sidecar.endpoint}/#/turns/${turn.id}` : '';
    print(`\n${turn.level} ${turn.span_id} of ${turn.agent_name}${link}`);
    if (turn.answer_found) print(`  The answer: ${turn.answer_found}`);
    for (const { name, state: evalState, why: reason, results } of turn.evals) {
      print(`  ${name}: ${evalState.replace('_', ' ')}${results.length > 0 ? '' : `. ${reason}`}`);
      for (const result of results) print(`    ${result.evaluator}: ${describe(result).replaceAll('\n', ' ')}`);
    }
  }
  if (exports.length > 0) print();
  for (const { exporter, originals, results, last_error: error } of exports) {
    print(`Export to ${exporter}: originals ${originals}, results ${results}.${error ? ` Last error: ${error}` : ''}`);
  }
  for (const { message } of problems) print(`\nRight now: ${message}`);
  if (!sidecar && !config.store)
    print('\nNo sidecar is running on this data folder, so whatever is waiting resumes at its next start.');
}
