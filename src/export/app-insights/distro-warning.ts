import type { Span } from '../../otlp/records.ts';
import { SAMPLE_RATE_KEYS } from '../../otlp/sampling.ts';
import { warnAboutSetup } from '../../telemetry/setup-warnings.ts';

/** Only Azure Monitor's distros set these. */
const DISTRO_KEYS = [...SAMPLE_RATE_KEYS, 'microsoft.gen_ai.main_agent.name'];
/** A request comes from one app, so its first few spans are enough. */
const SPANS_LOOKED_AT = 8;

/** A distro sends its spans to Application Insights itself, so forwarding them pays for each one twice. */
export function warnIfFromDistro(spans: Span[], exporter: string): void {
  if (!spans.slice(0, SPANS_LOOKED_AT).some(({ attributes }) => DISTRO_KEYS.some((key) => key in attributes))) return;
  warnAboutSetup({
    cause: 'sent_twice',
    subject: `exporters.${exporter}.send`,
    message:
      'Spans from an Azure Monitor distro are being forwarded to Application Insights. If the distro sends to the same ' +
      'resource, each arrives twice. Set `send: results` on the exporter, so that only scores are sent.',
  });
}
