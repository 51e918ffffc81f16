import { loadConfig } from '../../config/load.ts';
import { diagnose, type Finding } from '../../diagnose/doctor.ts';
import { messageOf } from '../../model/errors.ts';
import { runningSidecar, statusOfSidecar } from '../connection.ts';

/** A running sidecar has its own environment and budget, so it can be in trouble while every check here passes. */
async function findingsOfSidecar(configFile: string | undefined): Promise<Finding[]> {
  const sidecar = runningSidecar(loadConfig(configFile));
  if (!sidecar) return [];
  try {
    const { problems } = await statusOfSidecar(sidecar);
    return problems.map(({ kind, message }) => ({
      check: 'sidecar',
      status: kind === 'budget' ? 'warning' : 'failed',
      message,
    }));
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
