import type { RequestHandler } from 'express';
import { hasBearerToken } from '../net/listen.ts';
import { isLoopback } from '../config/scalars.ts';
import type { Listener } from '../config/sections/listeners.ts';
import { UserError } from '../model/errors.ts';

/**
 * Refuses requests that a page on another site could make from the user's browser. Without a token, it also refuses a
 * foreign Host on loopback, which is how DNS rebinding looks.
 */
export function refuseForeignPages({ listen, token }: Listener): RequestHandler {
  const needsLocalHost = token === undefined && isLoopback(listen.host);
  return (request, _response, next) => {
    const { host = '', origin } = request.headers;
    if (needsLocalHost && !isLoopback(host.replace(/:\d+$/, ''))) {
      throw new UserError(
        'forbidden',
        'The Host header is not a loopback name.',
        'Set admin.token to allow other host names.',
      );
    }
    // A reverse proxy may rewrite Host. Then trust `Sec-Fetch-Site`, which the browser sets and no page can change.
    const isProxied = token !== undefined && request.headers['sec-fetch-site'] === 'same-origin';
    if (origin !== undefined && URL.parse(origin)?.host !== host && !isProxied)
      throw new UserError('forbidden', 'Requests from other origins are refused.');
    next();
  };
}

export function requireToken({ token }: Listener): RequestHandler {
  return (request, _response, next) => {
    if (token !== undefined && !hasBearerToken(request.headers.authorization, token)) {
      throw new UserError('unauthenticated', 'Send admin.token as the header Authorization: Bearer TOKEN.');
    }
    next();
  };
}
