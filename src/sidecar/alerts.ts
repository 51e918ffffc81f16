import type { AlertsConfig } from '../config/sections/alerts.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';

const ALERTS_STATE = 'alerts';

/** Watches the evals that are live at each check. */
export async function startAlerts(
  config: AlertsConfig,
  dataDir: string,
  adminUrl: string,
  pipeline: Pipeline,
): Promise<{ stop(): Promise<void> }> {
  const { startAlerting } = await import('../alerts/alerting.ts');
  return startAlerting(config, {
    dataDir,
    adminUrl,
    evals: () =>
      pipeline.evals.all.map(({ definition, scorer }) => ({
        name: definition.name,
        evaluators: scorer.criteria.map(({ name }) => name),
      })),
    saved: pipeline.recovery.state(ALERTS_STATE),
    save: (state) => pipeline.recorder.saveState(ALERTS_STATE, state),
  });
}
