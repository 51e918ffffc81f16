import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** Below the range from which systems give ports to `listen(0)` and to outgoing connections. */
const PORTS = { from: 10_000, to: 32_000 };

const given = new Set<number>();

/**
 * A loopback port for a server that must know it beforehand, or keep it over a restart. One that `listen(0)` gave could
 * go to any other socket before the server binds it.
 */
export async function freePort(): Promise<number> {
  const port = randomInt(PORTS.from, PORTS.to);
  if (given.has(port)) return freePort();
  given.add(port);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return freePort();
    throw error;
  }
  await once(server.close(), 'close');
  return port;
}
