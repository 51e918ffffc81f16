import express, { type Express } from 'express';
import { listenHttp, type RunningServer } from '../net/listen.ts';
import { API_PREFIX } from '../api/route.ts';
import type { Address, Listener } from '../config/sections/listeners.ts';
import { UserError } from '../model/errors.ts';
import { registry } from '../telemetry/metrics.ts';
import { refuseForeignPages, requireToken } from './access.ts';
import { apiRouter, replyWithError, type Mounted } from './api.ts';
import { pageRouter, setBrowserHeaders } from './page.ts';

/**
 * The probes need no token, and reveal only the state. The sidecar stays ready with a full backlog, since clients
 * retry.
 */
function appWithProbes(isReady: () => boolean): Express {
  return express()
    .disable('x-powered-by')
    .get('/healthz', (_request, response) => response.json({ status: 'ok' }))
    .get('/readyz', (_request, response) =>
      response.status(isReady() ? 200 : 503).json({ status: isReady() ? 'ok' : 'not_ready' }),
    );
}

export function startHealth(listener: { listen: Address }, isReady: () => boolean): Promise<RunningServer> {
  return listenHttp('health', listener, appWithProbes(isReady));
}

export function startAdmin(
  listener: Listener,
  { isReady, services }: { isReady: () => boolean; services: Mounted[] },
): Promise<RunningServer> {
  const app = appWithProbes(isReady)
    .use(setBrowserHeaders, refuseForeignPages(listener), pageRouter(services), requireToken(listener))
    .get('/metrics', async (_request, response) => response.type(registry.contentType).send(await registry.metrics()))
    .use(API_PREFIX, apiRouter(services))
    .use(() => {
      throw new UserError('not_found', 'There is no such route.');
    })
    .use(replyWithError);
  return listenHttp('admin', listener, app);
}
