import { fileURLToPath } from 'node:url';
import express, { type RequestHandler, type Router } from 'express';
import type { Mounted } from './api.ts';

// Trusted types with no policy make the browser refuse any string as markup or script, whatever our code does.
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

export const setBrowserHeaders: RequestHandler = (_request, response, next) => {
  response.set({
    'content-security-policy': CONTENT_SECURITY_POLICY,
    'x-content-type-options': 'nosniff',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'same-origin',
    // Replies hold conversations, which must not stay in a cache after they have been deleted here.
    'cache-control': 'no-store',
  });
  next();
};

/** What the page may call. It learns from this whether a sidecar is behind it, or only `turnmark ui`. */
async function routeTable(services: Mounted[]): Promise<object> {
  const sets = await Promise.all(services.map((service) => service.routes()));
  const routes = sets.flatMap((set) => Object.entries(set));
  return Object.fromEntries(routes.map(([name, { method, path }]) => [name, { method, path }]));
}

/** The dashboard's own files. They hold no data, so they need no token: the sign-in form is among them. */
export function pageRouter(services: Mounted[]): Router {
  const files = express.static(fileURLToPath(new URL('../web', import.meta.url)), {
    redirect: false,
    setHeaders: (response) => response.set('cache-control', 'no-cache'),
  });
  return express
    .Router()
    .get('/assets/routes.json', async (_request, response) => response.json(await routeTable(services)))
    .get(['/', '/assets/*file'], files);
}
