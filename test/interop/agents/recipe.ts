import type { Environment } from './environments.ts';

/** How to instrument one library. The tests run exactly this, and docs/instrumenting.md is generated from it. */
export interface Recipe {
  name: string;
  title: string;
  environment: Environment;
  /** Its lines between `recipe` and `end` comments are the recipe's code. */
  script: string;
  /** JavaScript: a file in js/recipes that is loaded before the script, and is the recipe's code. */
  preload?: string;
  packages: string[];
  /** The recipe cannot export over gRPC. */
  httpOnly?: boolean;
  /** The instrumentors that `opentelemetry-instrument` loads; absent where the app is not started through it. */
  instrumentors?: string[];
  env?: Record<string, string>;
  contentOn?: Record<string, string>;
  contentOff?: Record<string, string>;
  /** Each `ask` needs a span around it to stay in one trace. */
  inRequestSpan?: boolean;
  scenarios: string[];
  /** Other settings that change the format. Each runs the `tools` scenario. */
  variants?: Record<string, Record<string, string>>;
  note?: string;
}

export const BASIC = [
  'simple',
  'history',
  'stream',
  'tools',
  'error',
  'nocontent',
  'rag-system-prompt',
  'router-title',
];

export const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
export const OPENINFERENCE_HIDDEN = { OPENINFERENCE_HIDE_INPUTS: 'true', OPENINFERENCE_HIDE_OUTPUTS: 'true' };
/** For libraries that switch content off in code: their scripts read this. */
export const OFF_IN_CODE = { CONTENT_OFF: 'true' };
