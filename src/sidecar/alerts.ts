import type { Status } from '../api/status.ts';
import type { AlertsConfig } from '../config/sections/alerts.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';

const ALERTS_STATE = 'alerts';

/** Watches the evals that are live at each check. */
export async function startAlerts(
  config: AlertsConfig,
  dataDir: string,
  adminUrl: string,
  pipeline: Pipeline,
  status: () => Status,
): Promise<{ stop(): Promise<void> }> {
  const { startAlerting } = await import('../alerts/alerting.ts');
  let hasJudged = false;
  pipeline.recorder.on('results', (recorded) => {
    hasJudged ||= recorded.some(({ results }) =>
      results.some(({ criterion, outcome }) => criterion.judgeModel !== null && outcome.status === 'scored'),
    );
  });
  return startAlerting(config, {
    dataDir,
    adminUrl,
    evals: () =>
      pipeline.evals.all.map(({ definition, scorer }) => ({
        name: definition.name,
        evaluators: scorer.criteria.map(({ name }) => name),
      })),
    health() {
      const { problems, exporters } = status();
      const hasExported = exporters.every((each) => each.last_delivered_at !== null || each.backlog_bytes === 0);
      return { problems, hasWorked: (kind) => (kind === 'exporter' ? hasExported : hasJudged) };
    },
    saved: pipeline.recovery.state(ALERTS_STATE),
    save: (state) => pipeline.recorder.saveState(ALERTS_STATE, state),
  });
}
