import { judgeTrouble } from '../evaluate/client/health.ts';
import type { Exporter } from '../export/exporter.ts';
import { formatPercent } from '../model/format.ts';
import type { Problem } from '../model/problem.ts';
import type { Budgets } from '../sample/budgets.ts';
import type { Shortage } from '../sample/shared-limit.ts';

function budgetProblem({ subject, share, since, renewsAt }: Shortage): Problem {
  const renewal = `${new Date(renewsAt).toISOString().slice(11, 16)} UTC`;
  const effect =
    share === 0
      ? `${subject} is used up, so no turn is judged until ${renewal}.`
      : `Traffic is above ${subject}, so a turn has on average a ${formatPercent(share)} chance of being judged.`;
  return { kind: 'budget', subject, cause: 'over_budget', message: `${effect} Raise it, or lower sample_rate.`, since };
}

function exporterProblem(exporter: Exporter, now: number): Problem[] {
  const { lastError: message, backlog } = exporter.status();
  if (message === null) return [];
  const subject = `exporters.${exporter.name}`;
  return [{ kind: 'exporter', subject, cause: 'export_failed', message, since: backlog.oldestAt ?? now }];
}

/** The one list behind the status, the overview's notices and the alerts about the sidecar itself. */
export function problemsOf(budgets: Budgets | undefined, exporters: Exporter[], now: number): Problem[] {
  return [
    ...judgeTrouble().map(({ service, ...trouble }): Problem => ({ kind: 'judge', subject: service, ...trouble })),
    ...(budgets?.shortages() ?? []).map(budgetProblem),
    ...exporters.flatMap((exporter) => exporterProblem(exporter, now)),
  ];
}
