import type { Config } from '../../config/load.ts';
import { bareName } from '../../model/evaluator-name.ts';
import type { Result } from '../../model/result.ts';
import type { Sidecar } from '../../sidecar/sidecar.ts';
import { print, printable, type GlobalOptions } from '../output.ts';

const MOST_TURNS_A_SECOND = 20;

function describeJudge({ model, budget }: Config['judge']): string {
  const dollars = budget.usd_per_day === undefined ? '' : `, $${budget.usd_per_day} a day`;
  return `${model ?? 'set by each eval'}; budget ${budget.turns_per_hour} turns an hour, ${budget.tokens_per_day} tokens a day${dollars}`;
}

/** Says what the config's own evals have switched off, unless it asks for that. */
function describeDefaultEval({ default_eval: isWanted, defaultEval, evals }: Config): string | undefined {
  if (isWanted !== undefined || defaultEval || evals.length === 0) return undefined;
  const used = evals.flatMap(({ evaluators }) => evaluators.map(({ evaluator }) => bareName(evaluator)));
  const missing = ['pii_leak', 'secret_leak'].filter((name) => !used.includes(name));
  if (missing.length === 0) return undefined;
  return `replaced by your evals, so ${missing.join(' and ')} will not run; \`default_eval: true\` keeps it`;
}

/** With `-o json` it is one line, so that a script can read it while the sidecar runs on. */
export function printStarted(sidecar: Sidecar, config: Config, { output }: GlobalOptions): void {
  const { urls } = sidecar;
  const { kafka } = config;
  const { evals, judge } = sidecar.status();
  const exporters = config.exporters.map(({ name }) => name);
  if (output === 'json') {
    return print(JSON.stringify({ status: 'ready', urls, data_dir: config.data_dir, exporters, evals, judge }));
  }
  const lines = [
    ['OTLP/HTTP', urls.http],
    ['OTLP/gRPC', urls.grpc],
    ['Dashboard', urls.admin],
    ['Probes', urls.health],
    ['Data', config.data_dir],
    ['Kafka', kafka && `topic ${kafka.topic} at ${kafka.brokers.join(', ')}; role ${kafka.role}`],
  ];
  const described = config.exporters.map(({ name, send }) => (send === 'results' ? `${name} (scores only)` : name));
  const ofScoring = [
    ['Exporters', described.join(', ') || 'none; results stay here'],
    ['Judge', judge ? describeJudge(config.judge) : 'none; set judge.base_url and judge.model to add one'],
    ...Object.entries(config.judges).map(([name, named]) => ['Judge', `${name}: ${describeJudge(named)}`]),
    ...evals.map(({ name, evaluators }) => ['Eval', `${name}: ${evaluators.join(', ')}`]),
    ['Default', describeDefaultEval(config)],
  ];
  if (kafka?.role !== 'receiver') lines.push(...ofScoring);
  print('Turnmark is ready.');
  for (const [label, value] of lines) if (value) print(`  ${label!.padEnd(10)} ${value}`);
}

/** Failures and errors by name, then a count of the rest. No conversation text: a service's stdout is often collected. */
export function describeResults(results: Result[]): string {
  const notable: string[] = [];
  const counts = new Map<string, number>();
  for (const { criterion, outcome } of results) {
    if (outcome.status === 'errored') notable.push(`ERROR ${criterion.name} (${outcome.cause})`);
    else if (outcome.status === 'scored' && !outcome.passed)
      notable.push(`FAIL ${criterion.name}=${Number(outcome.score.toFixed(2))}`);
    else if (outcome.status === 'scored' && criterion.scale.type !== 'boolean')
      notable.push(`${criterion.name}=${Number(outcome.score.toFixed(2))}`);
    else {
      const label = outcome.status === 'scored' ? 'passed' : `skipped (${outcome.reason})`;
      counts.set(label, (counts.get(label) ?? 0) + 1);
    }
  }
  return [...notable, ...counts.entries().map(([label, count]) => `${count} ${label}`)].join(', ');
}

/** A line for each scored turn, up to a rate that a person could follow. */
export function showResults({ pipeline }: Sidecar): void {
  let [second, shown] = [0, 0];
  pipeline.recorder.on('results', (recorded) => {
    const now = new Date();
    if (now.getTime() >= second + 1000) [second, shown] = [now.getTime(), 0];
    for (const { stored, results } of recorded) {
      if (++shown > MOST_TURNS_A_SECOND) {
        if (shown === MOST_TURNS_A_SECOND + 1) print('... more turns than can be shown here; see the dashboard');
        return;
      }
      const { traceId, agentName, serviceName } = stored.turn;
      const agent = printable(agentName ?? serviceName).replaceAll('\n', ' ');
      print(`${now.toTimeString().slice(0, 8)} ${traceId} ${agent}  ${describeResults(results)}`);
    }
  });
}
