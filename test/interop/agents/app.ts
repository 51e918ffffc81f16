import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { tempDir } from '../../support/cli.ts';
import { environmentDir } from './environments.ts';
import { MODEL_KEY } from './model.ts';
import type { Scenario, Step } from './plan.ts';
import type { Recipe } from './recipe.ts';

/** What the app got for one `ask`, and the trace that it ran in. */
export interface Report {
  url: string;
  /** Python apps only. */
  traceId?: string;
  answer?: string;
  error?: string;
}

/** The libraries' own reporting to their makers. */
const PHONE_HOME_OFF = {
  AGENT_FRAMEWORK_USER_AGENT_DISABLED: 'true',
  AGNO_TELEMETRY: 'false',
  APPLICATIONINSIGHTS_STATSBEAT_DISABLED_ALL: 'true',
  AWS_EC2_METADATA_DISABLED: 'true',
  AZURE_TELEMETRY_DISABLED: 'true',
  CREWAI_DISABLE_TELEMETRY: 'true',
  CREWAI_DISABLE_VERSION_CHECK: 'true',
  CREWAI_TESTING: 'true',
  CREWAI_TRACING_ENABLED: 'false',
  HAYSTACK_TELEMETRY_ENABLED: 'false',
  HF_HUB_OFFLINE: '1',
  LANGSMITH_TRACING: 'false',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LOGFIRE_SEND_TO_LOGFIRE: 'false',
  MASTRA_TELEMETRY_DISABLED: '1',
  METADATA_SERVER_DETECTION: 'none',
  NO_GCE_CHECK: 'true',
  ORT_DISABLE_TELEMETRY: '1',
  OTEL_NODE_RESOURCE_DETECTORS: 'env',
  TRACELOOP_TELEMETRY: 'false',
};

/** The libraries share environments, so each run turns off the instrumentors of the others. */
const INSTRUMENTORS = ['langchain', 'logging', 'openai', 'openai_agents'];

function commandOf({ environment, script, preload, instrumentors }: Recipe) {
  const dir = environmentDir(environment);
  if (environment === 'js')
    return [process.execPath, ...(preload ? ['--import', join(dir, 'recipes', preload)] : []), join(dir, script)];
  const python = [join(dir, 'bin/python'), join(import.meta.dirname, 'python', script)];
  return instrumentors ? [join(dir, 'bin/opentelemetry-instrument'), ...python] : python;
}

/** Starts a recipe's app with none of this machine's variables. `env` says where its telemetry goes. */
export function startApp(recipe: Recipe, { contentOff, env }: Pick<Scenario, 'contentOff' | 'env'>) {
  return startCommand(recipe.name, commandOf(recipe), {
    OTEL_PYTHON_DISABLED_INSTRUMENTATIONS: INSTRUMENTORS.filter((name) => !recipe.instrumentors?.includes(name)).join(),
    ...recipe.env,
    ...(contentOff ? recipe.contentOff : recipe.contentOn),
    ...env,
  });
}

/** Starts any program that is built on one of the harnesses. */
export function startCommand(name: string, command: string[], env: Record<string, string | undefined>) {
  const child = spawn(command[0], command.slice(1), {
    cwd: tempDir(),
    env: {
      PATH: process.env.PATH,
      APP_COMMAND: JSON.stringify(command),
      MODEL_KEY,
      OTEL_SERVICE_NAME: 'harbour-app',
      ...PHONE_HOME_OFF,
      ...env,
    },
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  const exited = once(child, 'close');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();

  return {
    stderr: () => stderr,
    /** Carries out one plan. At a `hold` step the app waits until `onHold` returns. */
    async run(
      plan: { name: string; steps: Step[]; flush?: boolean },
      onHold?: (reports: Report[]) => Promise<unknown>,
    ) {
      const reports: Report[] = [];
      child.stdin.write(`${JSON.stringify(plan)}\n`);
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (!line.value.startsWith('{"')) continue; // a library's own logging
        const message = JSON.parse(line.value);
        if (message.finished) return reports;
        if (message.holding) {
          await onHold?.(reports);
          child.stdin.write('\n');
        } else reports.push(message);
      }
      await exited;
      throw new Error(`${name} ended during ${plan.name}:\n${stderr}`);
    },
    /** Lets the app end by itself, which exports what it still holds. */
    async stop() {
      child.stdin.end();
      const [code] = await exited;
      if (code !== 0) throw new Error(`${name} ended with ${code}:\n${stderr}`);
    },
    kill: () => child.kill(),
  };
}
