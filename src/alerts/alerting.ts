import type { AlertsConfig, Webhook } from '../config/sections/alerts.ts';
import { messageOf } from '../model/errors.ts';
import { ResultReader } from '../store/results/reader.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { FORMATS, type Notice } from './formats.ts';
import { Monitor, type Alert, type MonitorState, type WatchedEval } from './monitor.ts';
import { checkProblems, type Health, type ProblemState } from './problem-monitor.ts';
import { resultCount, type TallyOf } from './rules.ts';

const EXAMPLES = 3;
const EXAMPLES_SEARCHED = 200;
const MOST_UNSENT = 200;
const TIMEOUT_MS = 10_000;
/** Problems are read from memory, so they can be checked far more often than the rules. */
const PROBLEM_CHECK_MS = 5000;
/** A problem that is over sooner than this wakes nobody. */
const PROBLEM_GRACE_MS = 20_000;

export interface AlertingState {
  monitor: MonitorState;
  /** Absent from what 0.1.0 saved. */
  problems?: ProblemState;
  /** Tried again at each check. `webhook` is a place in `alerts.webhooks`, since the URL is a secret. */
  unsent: { webhook: number; notice: Notice }[];
}

interface Options {
  dataDir: string;
  adminUrl: string;
  evals(): WatchedEval[];
  health(): Health;
  saved: AlertingState | undefined;
  save(state: AlertingState): void;
}

const sentAlerts = counter('alerts', 'Alerts raised and recoveries.', ['kind', 'state']);

/** One query per span of time, however many rules and evaluators ask for it. */
function tallySource(reader: ResultReader): TallyOf {
  const spans = new Map<string, ReturnType<ResultReader['tallies']>>();
  return ({ evalName, evaluator }, from, to) => {
    const key = `${from} ${to}`;
    if (!spans.has(key)) spans.set(key, reader.tallies({ from, to }));
    const rows = spans.get(key)!.filter((row) => row.evalName === evalName && (evaluator ?? row.name) === row.name);
    // Every evaluator has a result for each of the eval's turns, so the fullest one counts them.
    return rows
      .map(({ tally, reasons }) => ({ ...tally, reasons }))
      .toSorted((a, b) => resultCount(b) - resultCount(a))[0];
  };
}

function failingTurnIds(alert: Alert, reader: ResultReader): number[] {
  const { kind, state, evalName, evaluator } = alert;
  const candidates =
    kind === 'quality_fell' && state === 'firing'
      ? reader.turns({ evalName: evalName!, failedOnly: true, limit: EXAMPLES_SEARCHED })
      : [];
  const failing = candidates.filter(({ results }) =>
    results.some(
      ({ criterion, outcome }) => criterion.name === evaluator && outcome.status === 'scored' && !outcome.passed,
    ),
  );
  return failing.slice(0, EXAMPLES).map(({ id }) => id);
}

/** Resolves to what went wrong, if anything. It never names the URL, whose path is the secret. */
async function post({ url, format, headers }: Webhook, notice: Notice, stop: AbortSignal): Promise<string | undefined> {
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(FORMATS[format](notice)),
      redirect: 'manual',
      signal: AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `status ${response.status}`;
  } catch (error) {
    return ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? (error as Error).name;
  }
}

export function startAlerting(config: AlertsConfig, options: Options): { stop(): Promise<void> } {
  const monitor = new Monitor(config, options.saved?.monitor);
  const dashboard = (config.dashboard_url ?? options.adminUrl).replace(/\/$/, '');
  const stopping = new AbortController();
  let unsent = options.saved?.unsent ?? [];
  const problems = options.saved?.problems ?? {};
  let rulesDueAt = Date.now() + config.check_every;
  let checking: Promise<void> | undefined;

  function raise(alert: Alert, turnIds: number[]): void {
    const { kind, state, evalName, evaluator, text } = alert;
    const notice = {
      ...alert,
      dashboard: `${dashboard}/`,
      examples: turnIds.map((id) => `${dashboard}/#/turns/${id}`),
    };
    sentAlerts.inc({ kind, state });
    logger.warn({ kind, state, eval: evalName, evaluator }, text);
    unsent.push(...config.webhooks.map((_, webhook) => ({ webhook, notice })));
  }

  async function check(): Promise<void> {
    const now = Date.now();
    if (config.problems) {
      const timing = { now, graceMs: Math.min(config.check_every, PROBLEM_GRACE_MS), coolDownMs: config.cool_down };
      for (const alert of checkProblems(problems, options.health(), timing)) raise(alert, []);
    }
    if (now >= rulesDueAt) {
      rulesDueAt = Math.max(rulesDueAt + config.check_every, now);
      using reader = new ResultReader(options.dataDir);
      for (const alert of monitor.check(now, options.evals(), tallySource(reader))) {
        raise(alert, failingTurnIds(alert, reader));
      }
    }
    if (unsent.length === 0) return;
    // After one failure a webhook's later notices wait too, so that a recovery never overtakes its alert.
    const failed = new Set<number>();
    const left: AlertingState['unsent'] = [];
    for (const entry of unsent.filter(({ webhook }) => webhook < config.webhooks.length)) {
      const { webhook, notice } = entry;
      const problem = failed.has(webhook) ? undefined : await post(config.webhooks[webhook]!, notice, stopping.signal);
      if (problem) {
        failed.add(webhook);
        warnOccasionally(
          `webhook-${webhook}`,
          { webhook, problem },
          'An alert could not be posted, and will be tried again',
        );
      }
      if (failed.has(webhook)) left.push(entry);
    }
    unsent = left.slice(-MOST_UNSENT);
    options.save({ monitor: monitor.state, problems, unsent });
  }

  const timer = setInterval(
    () => {
      checking ??= check()
        .catch((error) => warnOccasionally('alerts', { error: messageOf(error) }, 'Cannot check the alert rules'))
        .finally(() => (checking = undefined));
    },
    Math.min(config.check_every, PROBLEM_CHECK_MS),
  ).unref();
  return {
    async stop() {
      clearInterval(timer);
      stopping.abort();
      await checking;
    },
  };
}
