import type { Status } from '../../api/status.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { href } from '../page.ts';
import { command, link } from '../parts.ts';

function step(title: string, text: Child, commands?: string): Child {
  return h('li', {}, h('h3', {}, title), h('p.muted', {}, text), commands && command(commands));
}

const demo = (): Child =>
  step(
    'Or look around first',
    'Stop any running sidecar, and start one with a sample agent. It needs no account or key.',
    'turnmark demo',
  );

function guide(title: string, lead: Child, steps: Child[]): Child {
  return h('section.panel.welcome', {}, h('h2', {}, title), h('p.muted', {}, lead), h('ol', {}, steps));
}

/** What to do next, for a folder without live results. */
export function welcome(status: Status | undefined, hasRuns: boolean): Child {
  if (!status) {
    const lead = hasRuns ? ['It does hold ', link(href(['runs']), 'runs'), '.'] : 'It has no runs either.';
    return guide('This data folder has no live results', lead, [
      step(
        'Score live traffic',
        "Start the sidecar, and point your app's OpenTelemetry exporter at it.",
        'turnmark serve',
      ),
      step('Or score a dataset', 'Set up an eval and run it.', 'turnmark eval init\nturnmark eval run start'),
      demo(),
    ]);
  }
  if (status.evals.length === 0) {
    return guide(
      'No eval scores live turns',
      'Telemetry is forwarded, but every eval is disabled, scheduled or runs on request.',
      [
        step(
          'Add a continuous eval to turnmark.yaml',
          'An edit applies at once. A sidecar that started without the file needs a restart.',
          'evals:\n  - name: quality\n    evaluators:\n      - evaluator: builtin.pii_leak',
        ),
        step('Or look at runs', ['Scheduled and dataset evals report under ', link(href(['runs']), 'Runs'), '.']),
      ],
    );
  }
  const { http, grpc } = status.receivers;
  // A receiver on every address is reached by the name that this page was.
  const endpoint = (http ?? grpc ?? '').replace(/\/\/(0\.0\.0\.0|\[::\])/, `//${location.hostname}`);
  const variables = `OTEL_EXPORTER_OTLP_ENDPOINT=${endpoint}\nOTEL_EXPORTER_OTLP_PROTOCOL=${http ? 'http/protobuf' : 'grpc'}`;
  const capture = step(
    'Capture prompts and answers',
    'They are off by default. If your instrumentation has another switch, this page will name it.',
    'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true',
  );
  if (status.received_items === 0) {
    return guide(
      'Waiting for the first turn',
      'The sidecar is listening. This page fills in as soon as your agent answers someone.',
      [step("Send your app's telemetry here", 'Set these where the app runs.', variables), capture, demo()],
    );
  }
  return guide(
    'Telemetry is arriving, but no turn has been scored',
    `${format.plural(status.received_items, 'record')} so far.`,
    [
      step(
        'Instrument the model calls',
        'A turn is built from the spans of an LLM or agent instrumentation. HTTP spans alone make none.',
      ),
      capture,
      step(
        'Ask about one trace',
        'It may still be open, or have been left out by a filter or by sampling.',
        'turnmark explain TRACE_ID',
      ),
    ],
  );
}
