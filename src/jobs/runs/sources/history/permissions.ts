import { UserError } from '../../../../model/errors.ts';
import { isObject, type JsonObject } from '../../../../model/json.ts';

/** Each table's name in a query of the resource, and in its workspace, where access is granted. */
const WORKSPACE_NAMES = {
  requests: 'AppRequests',
  dependencies: 'AppDependencies',
  traces: 'AppTraces',
  exceptions: 'AppExceptions',
  customEvents: 'AppEvents',
  customMetrics: 'AppMetrics',
  genAIContent: 'AppGenAIContent',
};

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const idOf = (value: unknown): string => String(value).toLowerCase();

function lacking(what: string): UserError {
  return new UserError(
    'history_access',
    `The identity may not read ${what}, so Application Insights left rows out of its answer.`,
    "Give the identity the Log Analytics Reader role on the resource's workspace, and Monitoring Reader on the resource.",
  );
}

/**
 * The Logs API answers 200 and leaves out whatever the caller may not read, which looks like an app without traffic.
 * Only the answer's `permissions` tell the two apart. `optionalTables` are those that the query can do without.
 */
export function checkPermissions(permissions: unknown, kql: string, optionalTables: string[] = []): void {
  if (!isObject(permissions)) return;
  const resources = listOf(permissions.resources).filter((each): each is JsonObject => isObject(each));
  const workspaces = listOf(permissions.dataSources).filter((each): each is JsonObject => isObject(each));
  const readable = new Set(workspaces.map(({ resourceId }) => idOf(resourceId)));
  const closed = resources.flatMap(({ dataSources }) => listOf(dataSources)).find((id) => !readable.has(idOf(id)));
  if (closed) throw lacking(`the workspace ${closed as string}`);
  if (readable.size === 0) throw lacking('any workspace that holds logs of this resource');

  const denied = new Set([...resources, ...workspaces].flatMap(({ denyTables }) => listOf(denyTables).map(idOf)));
  const words = new Set(kql.match(/\w+/g));
  const tables = Object.entries(WORKSPACE_NAMES)
    .filter(([name, inWorkspace]) => (words.has(name) || words.has(inWorkspace)) && !optionalTables.includes(name))
    .filter((names) => names.some((name) => denied.has(idOf(name))))
    .map(([, inWorkspace]) => inWorkspace);
  if (tables.length > 0) throw lacking(`the table ${tables.join(' or ')}`);
}
