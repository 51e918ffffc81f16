import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

/** The path of a real OpenTelemetry Collector, built from its Go modules on first use. */
export function collectorBinary(): string {
  const binary = resolve('.tools/collector/otelcol');
  if (!existsSync(binary)) {
    const builder = 'go.opentelemetry.io/collector/cmd/builder@v0.165.0';
    execFileSync('go', ['run', builder, '--config', 'scripts/collector/manifest.yaml'], { stdio: [0, 2, 2] });
  }
  return binary;
}
