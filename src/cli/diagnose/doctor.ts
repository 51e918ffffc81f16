import { loadConfig } from '../../config/load.ts';
import { isOtherVersionRunning } from '../../data-folder/lock.ts';
import { diagnose, type Finding } from '../../diagnose/doctor.ts';
import { telemetryFindings } from '../../diagnose/ways-in.ts';
import { messageOf } from '../../model/errors.ts';
import { runningSidecar, statusOfSidecar } from '../connection.ts';

/** A running sidecar has its own environment and budget, so it can be in trouble while every check here passes. */
async function findingsOfSidecar(configFile: string | undefined): Promise<Finding[]> {
  const config = loadConfig(configFile);
  const sidecar = runningSidecar(config);
  if (!sidecar) return telemetryFindings(config, undefined);
  // Its status has another shape.
  if (isOtherVersionRunning(config.data_dir)) {
    const message = `Another version of Turnmark is running on ${config.data_dir}, so its status was not checked.`;
    const fix = 'Stop it, and start `turnmark serve` of this version. The changelog has the upgrade steps.';
    return [{ check: 'sidecar', status: 'warning', message, fix }];
  }
  try {
    const status = await statusOfSidecar(sidecar);
    const problems = status.problems.map(({ kind, message }): Finding => ({
      check: 'sidecar',
      status: kind === 'budget' ? 'warning' : 'failed',
      message,
    }));
    return [...telemetryFindings(config, status), ...problems];
  } catch (error) {
    return [{ check: 'sidecar', status: 'warning', message: `Its status cannot be read. ${messageOf(error)}` }];
  }
}

export async function* allFindings(configFile: string | undefined): AsyncGenerator<Finding> {
  let hasConfig = true;
  for await (const finding of diagnose(configFile)) {
    if (finding.check === 'config') hasConfig = finding.status !== 'failed';
    yield finding;
  }
  if (hasConfig) yield* await findingsOfSidecar(configFile);
}
