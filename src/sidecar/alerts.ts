import type { Health } from '../alerts/problem-monitor.ts';
import { defaultChecksOf } from '../config/default-eval.ts';
import type { AlertsConfig } from '../config/sections/alerts.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { InsightThread } from '../server/services.ts';

/** Watches the evals that are live at each check. */
export async function startAlerts(
  config: AlertsConfig,
  adminUrl: string,
  pipeline: Pipeline,
  health: () => Health,
  insights: InsightThread,
): Promise<{ stop(): Promise<void> }> {
  const { startAlerting } = await import('../alerts/alerting.ts');
  return startAlerting(config, {
    database: pipeline.access.database,
    leases: pipeline.leases,
    adminUrl,
    evals: () =>
      pipeline.evals.all.map(({ definition, scorer }) => ({
        name: definition.name,
        evaluators: scorer.criteria.map(({ name }) => name),
        defaultChecks: defaultChecksOf(definition),
        alerts: definition.alerts,
        outbreak: pipeline.risks.outbreakOf(definition.name),
      })),
    health,
    findings: async (scope) => (await insights.getFindings(scope)).findings.map(({ summary }) => summary),
  });
}
