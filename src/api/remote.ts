import { messageOf, UserError } from '../model/errors.ts';
import { isObject, tryParseJson, type JsonObject } from '../model/json.ts';
import { API_PREFIX, hasBody, type Route, type Routes, type Service } from './route.ts';

export interface Connection {
  /** The admin address of a running sidecar, such as `http://127.0.0.1:4380`. */
  endpoint: string;
  token?: string | undefined;
}

async function call(route: Route, input: JsonObject, { endpoint, token }: Connection): Promise<unknown> {
  // `fetch` would refuse the header, with an error that reads like a lost connection.
  if (token && /[^\x20-\xff]/.test(token)) {
    throw new UserError(
      'usage',
      'The token has a character that no token can have, such as a curly quote.',
      'Copy it again, without quotes.',
    );
  }
  const rest = { ...input };
  const path = route.path.replaceAll(/\{(\w+)\}/g, (_match, name: string) => {
    delete rest[name];
    return encodeURIComponent(String(input[name]));
  });
  const url = new URL(endpoint.replace(/\/+$/, '') + API_PREFIX + path);
  if (!hasBody(route)) {
    for (const [key, value] of Object.entries(rest)) {
      if (value !== undefined) url.searchParams.set(key, typeof value === 'string' ? value : JSON.stringify(value));
    }
  }
  const lost = (error: Error): never => {
    const cause = messageOf(error.cause ?? error);
    throw new UserError('unreachable', `No sidecar answers at ${url.origin}: ${cause}`, 'Is `turnmark serve` running?');
  };
  const response = await fetch(url, {
    method: route.method,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
    ...(hasBody(route) && { body: JSON.stringify(rest) }),
    redirect: 'error',
  }).catch(lost);
  const body = tryParseJson(await response.text().catch(lost));
  if (response.ok && body !== undefined) return body;
  if (isObject(body) && isObject(body.error)) {
    const { code, message, suggestion } = body.error as { code: string; message: string; suggestion?: string };
    throw new UserError(code, message, suggestion);
  }
  throw new UserError('unreachable', `${url.origin} answered ${response.status}, and not as Turnmark's admin API.`);
}

/** Calls a running sidecar. A refusal is thrown as a `UserError` with the API's code. */
export function remoteService<Set extends Routes>(routes: Set, connection: Connection): Service<Set> {
  const calls = Object.entries(routes).map(([name, route]) => [
    name,
    (input: JsonObject) => call(route, input, connection),
  ]);
  return Object.fromEntries(calls) as Service<Set>;
}
