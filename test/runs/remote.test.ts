import { expect, onTestFinished, test } from 'vitest';
import { evalRoutes } from '../../src/api/evals.ts';
import { remoteService } from '../../src/api/remote.ts';
import { startServer } from '../support/server.ts';

test('a sidecar that stops in the middle of a reply counts as unreachable, which a wait outlasts', async () => {
  const server = await startServer(async (_request, _bytes, response) => {
    response.writeHead(200, { 'content-length': 100 }).write('{"id":', () => response.socket.end());
  });
  onTestFinished(() => server.close());
  const service = remoteService(evalRoutes, { endpoint: server.url });
  await expect(service.getRun({ run: 'run_1' })).rejects.toMatchObject({ code: 'unreachable' });
});
