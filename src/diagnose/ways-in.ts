import type { Status } from '../api/status.ts';
import type { Config } from '../config/load.ts';
import { formatCount } from '../model/format.ts';
import type { Finding } from './doctor.ts';

const GUIDES = { beside: 'docs/start-beside-azure-monitor.md', through: 'docs/start-with-otlp.md' };

const BESIDE =
  'If the app uses an Azure Monitor distro, keep it, give it an OTLP span processor, and set ' +
  `exporters.app_insights.send to results (${GUIDES.beside}).`;
const THROUGH = `If it does not, point OTEL_EXPORTER_OTLP_ENDPOINT at this sidecar, and send all (${GUIDES.through}).`;

function wayIn({ exporters }: Config, hasArrived: boolean): string {
  const toAzure = exporters.filter(({ kind }) => kind === 'app_insights');
  if (toAzure.length === 0) return hasArrived ? '' : `There are two ways in. ${BESIDE} ${THROUGH}`;
  return toAzure.some(({ send }) => send === 'all')
    ? `Telemetry and scores go to Application Insights, which suits an app that sends only OTLP (${GUIDES.through}). ${BESIDE}`
    : `Only scores go to Application Insights, which suits an app that keeps its Azure Monitor distro (${GUIDES.beside}). ${THROUGH}`;
}

/** How telemetry is meant to arrive, and what a running sidecar has noticed about it. */
export function telemetryFindings(config: Config, status: Status | undefined): Finding[] {
  if (status?.received_items === 0 && config.kafka?.role !== 'worker') {
    const message =
      'The running sidecar has received nothing since it started. An Azure Monitor distro does not act on OTEL_EXPORTER_OTLP_ENDPOINT alone.';
    return [{ check: 'telemetry', status: 'warning', message, fix: `${BESIDE} ${THROUGH}` }];
  }
  const received = status?.received_items ?? 0;
  const arrived = received > 0 ? `The running sidecar has received ${formatCount(received)} records. ` : '';
  return [
    { check: 'telemetry', status: 'ok', message: `${arrived}${wayIn(config, received > 0)}`.trim() },
    ...(status?.warnings ?? []).map(({ cause, message }): Finding => ({ check: cause, status: 'warning', message })),
  ];
}
