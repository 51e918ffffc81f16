import { MARKERS } from '../../../../assemble/dialects/index.ts';
import type { TimeWindow } from '../../run.ts';

/** The columns of `genAIContent`, by the attribute that each holds. */
export const CONTENT_COLUMNS = {
  'gen_ai.input.messages': 'inputMessages',
  'gen_ai.output.messages': 'outputMessages',
  'gen_ai.system_instructions': 'systemInstructions',
  'gen_ai.tool.definitions': 'toolDefinitions',
  'gen_ai.tool.call.arguments': 'toolCallArguments',
  'gen_ai.tool.call.result': 'toolCallResult',
};

export interface Selection {
  window: TimeWindow;
  /**
   * Which time places a span in a window. With ingestion time, a late span falls in a later window instead of being
   * missed.
   */
  clock: 'timestamp' | 'ingestion_time()';
  serviceName: string | undefined;
  /** The `span` of each of `assembly.mappings`, in which `*` stands for any text. */
  mappedSpans: string[];
}

const datetime = (time: number): string => `datetime(${new Date(time).toISOString()})`;

/** A verbatim string, in which a doubled quote is the only escape. */
const literal = (text: string): string => `@"${text.replaceAll('"', '""').replaceAll(/[\r\n]/g, ' ')}"`;

/** Declares `spans`, and `wanted`: the traces that have a model's or an agent's span in the window. */
function prelude({ window, clock, serviceName, mappedSpans }: Selection): string {
  const longestParts = mappedSpans.map((name) => name.split('*').reduce((a, b) => (b.length > a.length ? b : a)));
  return `let spans = union
    (requests | extend record = "request", placed = ${clock}),
    (dependencies | extend record = iff(type startswith "InProc", "internal", "client"), placed = ${clock})
  | where isempty(customDimensions["turnmark.result.id"]);
let wanted = spans
  | where placed >= ${datetime(window.from)} and placed < ${datetime(window.to)}${serviceName === undefined ? '' : `\n  | where cloud_RoleName == ${literal(serviceName)}`}
  | where tostring(customDimensions) has_any (${MARKERS.map((marker) => `"${marker}"`).join(', ')})${longestParts.map((part) => `\n    or name contains ${literal(part)}`).join('')}
  | distinct operation_Id;`;
}

/**
 * Every span and message event of the wanted traces, so that a trace is whole however the window is cut, and the
 * resources of their services. A message whose event name was dropped is known by its JSON body or its attributes.
 * An exception without a severity was recorded on a span, and not logged by the app.
 */
export function recordsQuery(selection: Selection): string {
  return `${prelude(selection)}
let events = union
    (traces | extend placed = ingestion_time()),
    (customEvents | extend placed = ingestion_time(), message = name)
  | where message startswith "gen_ai." or message startswith "{" or tostring(customDimensions) contains "gen_ai."
  | where isempty(customDimensions["turnmark.result.id"]);
let roles = spans | where operation_Id in (wanted) | distinct cloud_RoleName;
union
  (customMetrics | where name == "_OTELRESOURCE_" and cloud_RoleName in (roles)
    | summarize firstSent = min(timestamp), placed = max(timestamp) by cloud_RoleName, cloud_RoleInstance, described = tostring(customDimensions)
    | project record = "resource", timestamp = firstSent, placed, cloud_RoleName, cloud_RoleInstance, customDimensions = todynamic(described)),
  (spans | where operation_Id in (wanted)
    | project record, timestamp, placed, operation_Id, operation_ParentId, cloud_RoleName, cloud_RoleInstance, customDimensions, text = name, id, duration, success = tostring(success),
      itemCount, session_Id, user_AuthenticatedId, application_Version),
  (exceptions | where operation_Id in (wanted) and isnull(severityLevel)
    | project record = "exception", timestamp, operation_Id, operation_ParentId, text = type),
  (events | where operation_Id in (wanted)
    | project record = "event", timestamp, placed, operation_Id, operation_ParentId, cloud_RoleName, cloud_RoleInstance, customDimensions, text = message)`;
}

/**
 * A query of its own, since the table may be absent or closed to this identity. Microsoft documents its columns only
 * under their workspace names, so all are fetched, and the trace's is taken under either name.
 */
export function contentQuery(selection: Selection): string {
  return `${prelude(selection)}
genAIContent
  | where column_ifexists("operation_Id", column_ifexists("traceId", "")) in (wanted)`;
}
