import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Router } from 'express';
import { checkInput } from '../api/local.ts';
import { hasBody, type Handlers, type Route, type Routes } from '../api/route.ts';
import { messageOf, UserError } from '../model/errors.ts';
import { isObject, tryParseJson, type JsonObject } from '../model/json.ts';
import { logger } from '../telemetry/logger.ts';

const MAX_BODY = '64mb';
const STATUSES: Record<string, number> = {
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  store_busy: 503,
  store_full: 503,
  store_damaged: 503,
  store_unreachable: 503,
  store_refused: 503,
};

/** A set of routes with their handlers. */
export interface Mounted {
  routes(): Promise<Routes>;
  handlers(): Promise<Record<string, (input: never) => unknown>>;
}

/** Loads routes and handlers at the first request, so that an unused API takes no memory. */
export function mount<Set extends Routes>(
  routes: () => Promise<Set>,
  load: (routes: Set) => Handlers<Set> | Promise<Handlers<Set>>,
): Mounted {
  let loaded: Promise<Handlers<Set>> | undefined;
  return { routes, handlers: () => (loaded ??= routes().then(load)) };
}

/** A query's values are all text. Those that the route does not take as text are read as JSON. */
function queryInput(route: Route, request: Request): JsonObject {
  const input: JsonObject = { ...request.query, ...request.params };
  for (const { path } of route.input.safeParse(input).error?.issues ?? []) {
    const key = String(path[0]);
    const text = input[key];
    if (typeof text === 'string') input[key] = tryParseJson(text) ?? text;
  }
  return input;
}

function bodyInput({ body = {}, params }: Request): JsonObject {
  if (!isObject(body)) throw new UserError('invalid_request', 'The body must be a JSON object.');
  const clash = Object.keys(params).find((key) => key in body && body[key] !== params[key]);
  if (clash) throw new UserError('invalid_request', `The body's "${clash}" differs from the one in the path.`);
  return { ...body, ...params };
}

async function createRouter(services: Mounted[]): Promise<Router> {
  const router = express.Router().use(express.json({ limit: MAX_BODY, type: () => true }));
  for (const service of services) {
    for (const [name, route] of Object.entries(await service.routes())) {
      const method = route.method.toLowerCase() as Lowercase<Route['method']>;
      router[method](route.path.replaceAll(/\{(\w+)\}/g, ':$1'), async (request, response) => {
        const input = checkInput(route, hasBody(route) ? bodyInput(request) : queryInput(route, request));
        response.json(await (await service.handlers())[name]!(input as never));
      });
    }
  }
  return router;
}

export function apiRouter(services: Mounted[]): RequestHandler {
  let router: Promise<Router> | undefined;
  return async (request, response, next) => (await (router ??= createRouter(services)))(request, response, next);
}

function explain(error: unknown): UserError | undefined {
  if (error instanceof UserError) return error;
  const { status = 500, type } = error as { status?: number; type?: string };
  // Replace the parser's message, because it quotes the body.
  if (type === 'entity.parse.failed') return new UserError('invalid_request', 'The body is not valid JSON.');
  if (status === 413) return new UserError('too_large', `The body is over ${MAX_BODY}.`);
  return status < 500 ? new UserError('invalid_request', messageOf(error)) : undefined;
}

export const replyWithError: ErrorRequestHandler = (error, request, response, _next) => {
  const known = explain(error);
  if (!known) logger.error({ err: error, path: request.path }, 'An admin request failed');
  const { code, message, suggestion } =
    known ?? new UserError('internal', "The request failed; the sidecar's log says why.");
  response.status(known ? (STATUSES[code] ?? 400) : 500).json({ error: { code, message, suggestion } });
};
