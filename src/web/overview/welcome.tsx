import type { Status } from '../../api/status.ts';
import * as format from '../format.ts';
import { href, type Child } from '../page.ts';
import { Command, Panel } from '../parts/layout.tsx';

function Step({ title, commands, children }: { title: string; commands?: string[]; children: Child }): Child {
  return (
    <li>
      <h3>{title}</h3>
      <p class="muted">{children}</p>
      {commands && <Command lines={commands} />}
    </li>
  );
}

function Guide({ title, lead, children }: { title: string; lead: Child; children: Child }): Child {
  return (
    <Panel title={title} kind="welcome">
      <p class="muted">{lead}</p>
      <ol>{children}</ol>
    </Panel>
  );
}

function DemoStep(): Child {
  return (
    <Step title="Or look around first" commands={['turnmark demo']}>
      Stop any running sidecar, and start one with a sample agent. It needs no account or key.
    </Step>
  );
}

function CaptureStep(): Child {
  return (
    <Step title="Capture prompts and answers" commands={['OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true']}>
      They are off by default. Agent Framework needs <code>ENABLE_SENSITIVE_DATA=true</code>. If your instrumentation
      has another switch, this page will name it.
    </Step>
  );
}

function WithoutSidecar({ hasRuns }: { hasRuns: boolean }): Child {
  const runs = (
    <>
      It does hold <a href={href(['runs'])}>runs</a>.
    </>
  );
  return (
    <Guide title="This data folder has no live results" lead={hasRuns ? runs : 'It has no runs either.'}>
      <Step title="Score live traffic" commands={['turnmark serve']}>
        Start the sidecar, and point your app's OpenTelemetry exporter at it.
      </Step>
      <Step title="Or score a dataset" commands={['turnmark eval init', 'turnmark eval run start']}>
        Set up an eval and run it.
      </Step>
      <DemoStep />
    </Guide>
  );
}

function WithoutLiveEval(): Child {
  return (
    <Guide
      title="No eval scores live turns"
      lead="Telemetry is forwarded, but every eval is disabled, scheduled or runs on request."
    >
      <Step
        title="Add a continuous eval to turnmark.yaml"
        commands={['evals:', '  - name: quality', '    evaluators:', '      - evaluator: builtin.pii_leak']}
      >
        An edit applies at once. A sidecar that started without the file needs a restart.
      </Step>
      <Step title="Or look at runs">
        Scheduled and dataset evals report under <a href={href(['runs'])}>Runs</a>.
      </Step>
    </Guide>
  );
}

function WithoutTelemetry({ receivers: { http, grpc } }: Status): Child {
  // If the receiver listens on every address, show the host name by which this page was reached.
  const endpoint = (http ?? grpc ?? '').replace(/\/\/(0\.0\.0\.0|\[::\])/, `//${location.hostname}`);
  const variables = [
    `OTEL_EXPORTER_OTLP_ENDPOINT=${endpoint}`,
    `OTEL_EXPORTER_OTLP_PROTOCOL=${http ? 'http/protobuf' : 'grpc'}`,
  ];
  return (
    <Guide
      title="Waiting for the first turn"
      lead="The sidecar is listening. This page fills in as soon as your agent answers someone."
    >
      <li>
        <h3>Send your app's telemetry here</h3>
        <h4>If the app already uses Azure Monitor</h4>
        <p class="muted">
          Keep the distro, with its Live Metrics and sampling, and give it a second exporter. Setting{' '}
          <code>OTEL_EXPORTER_OTLP_ENDPOINT</code> alone does nothing there.
        </p>
        <Command
          lines={[
            `from opentelemetry.exporter.otlp.proto.${http ? 'http' : 'grpc'}.trace_exporter import OTLPSpanExporter`,
            'from opentelemetry.sdk.trace.export import BatchSpanProcessor',
            `exporter = OTLPSpanExporter("${endpoint}${http ? '/v1/traces' : ''}")`,
            'configure_azure_monitor(span_processors=[BatchSpanProcessor(exporter)])',
          ]}
        />
        <p class="muted">
          In turnmark.yaml, have Turnmark send only scores, or each span arrives twice. Node.js, Java and .NET are in
          docs/start-beside-azure-monitor.md.
        </p>
        <Command lines={['exporters: {app_insights: {send: results}}']} />
        <h4>If it does not</h4>
        <p class="muted">Set these where the app runs. Turnmark forwards all its telemetry, with the scores.</p>
        <Command lines={variables} />
      </li>
      <CaptureStep />
      <DemoStep />
    </Guide>
  );
}

/** What to do next, for a store without live results. */
export function Welcome({ status, hasRuns }: { status: Status | undefined; hasRuns: boolean }): Child {
  if (!status) return <WithoutSidecar hasRuns={hasRuns} />;
  if (status.evals.length === 0) return <WithoutLiveEval />;
  if (status.received_items === 0) return <WithoutTelemetry {...status} />;
  return (
    <Guide
      title="Telemetry is arriving, but no turn has been scored"
      lead={`${format.plural(status.received_items, 'record')} so far.`}
    >
      <Step title="Instrument the model calls">
        A turn is built from the spans of an LLM or agent instrumentation. HTTP spans alone make none.
      </Step>
      <CaptureStep />
      <Step title="Ask about one trace" commands={['turnmark explain TRACE_ID']}>
        It may still be open, or have been left out by a filter or by sampling.
      </Step>
    </Guide>
  );
}
