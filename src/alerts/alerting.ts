import type { AlertsConfig, Webhook } from '../config/sections/alerts.ts';
import { unlessAborted } from '../model/abort.ts';
import { messageOf } from '../model/errors.ts';
import { HOUR_MS } from '../model/time.ts';
import { BackgroundTask } from '../net/background.ts';
import type { Queries } from '../store/database/database.ts';
import type { Leases } from '../store/leases.ts';
import { tallies, type EvaluatorTally } from '../store/results/reader.ts';
import { readState, saveState } from '../store/results/state.ts';
import { findTurnIds } from '../store/results/turn-list.ts';
import { logger, warnOccasionally } from '../telemetry/logger.ts';
import { counter } from '../telemetry/metrics.ts';
import { FORMATS, type Notice } from './formats.ts';
import { Monitor, type Alert, type MonitorState, type WatchedEval } from './monitor.ts';
import { checkProblems, type Health, type ProblemState } from './problem-monitor.ts';
import { resultCount, type TallyOf } from './rules.ts';

const EXAMPLES = 3;
const FINDINGS = 3;
const ALERTS = 'alerts';
/** Longer than a check takes when the store or a webhook is slow. */
const LEASE_MS = 60_000;
const MOST_UNSENT = 200;
const TIMEOUT_MS = 10_000;
/** Problems are read from memory, so they can be checked far more often than the rules. */
const PROBLEM_CHECK_MS = 5000;
/** A problem that ends sooner than this raises no alert. */
const PROBLEM_GRACE_MS = 20_000;

export interface AlertingState {
  monitor: MonitorState;
  /** Absent from what 0.1.0 saved. */
  problems?: ProblemState;
  /** Notices to retry at each check. `webhook` is an index into `alerts.webhooks`, because the URL is a secret. */
  unsent: { webhook: number; notice: Notice }[];
}

interface Options {
  database: Queries;
  /** Set on a shared store, where only the sidecar that holds the lease raises alerts. */
  leases: Leases | undefined;
  adminUrl: string;
  evals(): WatchedEval[];
  health(): Health;
  /** Sentences on where these failures concentrate, strongest first. */
  findings(scope: { eval: string; evaluator: string | undefined; from: number }): Promise<string[]>;
}

const sentAlerts = counter('alerts', 'Alerts raised and recoveries.', ['kind', 'state']);

/**
 * Loads the tallies that the rules need, with one query for each period. The rules are synchronous, so `rehearse` runs
 * them without effect to learn which periods they ask for, and repeats that until all have been loaded.
 */
async function readTallies(database: Queries, rehearse: (tallyOf: TallyOf) => void): Promise<TallyOf> {
  const spans = new Map<string, { from: number; to: number; rows?: EvaluatorTally[] }>();
  const tallyOf: TallyOf = ({ evalName, evaluator }, from, to) => {
    const key = `${from} ${to}`;
    if (!spans.has(key)) spans.set(key, { from, to });
    // Every evaluator has a result for each of the eval's turns, so the largest tally is the number of turns.
    return (spans.get(key)!.rows ?? [])
      .filter((row) => row.evalName === evalName && (evaluator ?? row.name) === row.name)
      .map(({ tally, reasons }) => ({ ...tally, reasons }))
      .toSorted((a, b) => resultCount(b) - resultCount(a))[0];
  };
  for (let known = -1; known < spans.size;) {
    known = spans.size;
    rehearse(tallyOf);
    for (const span of spans.values()) span.rows ??= await tallies(database, span);
  }
  return tallyOf;
}

const isAboutFailures = ({ kind, state }: Alert): boolean =>
  (kind === 'quality_fell' || kind === 'outbreak') && state === 'firing';

async function failingTurnIds(database: Queries, { evalName, evaluator }: Alert): Promise<number[]> {
  // If the examples cannot be read, the alert is sent without them.
  return findTurnIds(
    database,
    { eval: evalName!, evaluator: evaluator ?? undefined, status: 'failed' },
    EXAMPLES,
  ).catch(() => []);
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
  const { database, leases } = options;
  const dashboard = (config.dashboard_url ?? options.adminUrl).replace(/\/$/, '');
  let monitor: MonitorState = {};
  let problems: ProblemState = {};
  let unsent: AlertingState['unsent'] = [];
  /** Whether this sidecar holds the lease for alerts. Undefined until the store has answered. */
  let isLeader: boolean | undefined;
  let isSaved = true;
  let rulesDueAt = Date.now() + config.check_every;

  function raise(alert: Alert, turnIds: number[] = [], findings: string[] = []): void {
    const { kind, state, evalName, evaluator, text } = alert;
    const notice = {
      ...alert,
      findings,
      dashboard: `${dashboard}/`,
      examples: turnIds.map((id) => `${dashboard}/#/turns/${id}`),
    };
    isSaved = false;
    sentAlerts.inc({ kind, state });
    logger.warn({ kind, state, eval: evalName, evaluator }, text);
    const to = options.evals().find(({ name }) => name === evalName)?.alerts?.[evaluator ?? '']?.to;
    for (const [webhook, { name }] of config.webhooks.entries()) {
      if (to === undefined || [to].flat().includes(name!)) unsent.push({ webhook, notice });
    }
  }

  /**
   * Searches twice the rule's window, so that a fault that fills the window can be compared with the time before it.
   */
  async function findingsFor({ evalName, evaluator, time }: Alert): Promise<string[]> {
    const from = time - 2 * (config.quality ? config.quality.window : HOUR_MS);
    const found = await options.findings({ eval: evalName!, evaluator: evaluator ?? undefined, from }).catch(() => []);
    return found.slice(0, FINDINGS);
  }

  async function takeTurn(): Promise<void> {
    const holdsLease = (await leases?.acquire(ALERTS, LEASE_MS)) ?? true;
    if (holdsLease && !isLeader) {
      const saved = await readState<AlertingState>(database, ALERTS);
      // Keep the alerts that were raised before the store could be read, so that their recoveries are still sent.
      problems = { ...saved?.problems, ...(isLeader === undefined && problems) };
      unsent = [...(saved?.unsent ?? []), ...(isLeader === undefined ? unsent : [])];
      monitor = saved?.monitor ?? {};
    }
    isLeader = holdsLease;
  }

  async function checkRules(now: number): Promise<void> {
    if (!isLeader || now < rulesDueAt - config.check_every) rulesDueAt = now + config.check_every;
    if (now < rulesDueAt) return;
    rulesDueAt = Math.max(rulesDueAt + config.check_every, now);
    const evals = options.evals();
    const check = (state: MonitorState, tallyOf: TallyOf): Alert[] =>
      new Monitor(config, state).check(now, evals, tallyOf);
    const tallyOf = await readTallies(database, (partial) => check(structuredClone(monitor), partial));
    for (const alert of check(monitor, tallyOf)) {
      if (isAboutFailures(alert)) raise(alert, await failingTurnIds(database, alert), await findingsFor(alert));
      else raise(alert);
    }
  }

  /** While the store is down, the last holder of the lease goes on checking, so that someone reports the outage. */
  async function check(): Promise<void> {
    const withStore = (work: Promise<void>): Promise<void> =>
      unlessAborted(work, checks.signal).catch((error) => {
        if (!checks.signal.aborted)
          warnOccasionally('alerts', { error: messageOf(error) }, 'Cannot check the alert rules');
      });
    await withStore(takeTurn());
    if (isLeader === false) return;
    const now = Date.now();
    if (config.problems) {
      const timing = { now, graceMs: Math.min(config.check_every, PROBLEM_GRACE_MS), coolDownMs: config.cool_down };
      for (const alert of checkProblems(problems, options.health(), timing)) raise(alert);
    }
    await withStore(checkRules(now));
    isSaved &&= unsent.length === 0;
    await send();
    if (isSaved || !isLeader) return;
    await withStore(saveState(database, ALERTS, { monitor, problems, unsent }).then(() => void (isSaved = true)));
  }

  async function send(): Promise<void> {
    // After one failure a webhook's later notices wait too, so that a recovery never overtakes its alert.
    const failed = new Set<number>();
    const left: AlertingState['unsent'] = [];
    for (const entry of unsent.filter(({ webhook }) => webhook < config.webhooks.length)) {
      const { webhook, notice } = entry;
      const problem = failed.has(webhook) ? undefined : await post(config.webhooks[webhook]!, notice, checks.signal);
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
  }

  const checks = new BackgroundTask({ everyMs: Math.min(config.check_every, PROBLEM_CHECK_MS) }, check);
  return {
    async stop() {
      await checks.stop();
      // Not awaited, since the store may be down. The lease then lapses by itself.
      if (isLeader) leases?.release(ALERTS).catch(() => {});
    },
  };
}
