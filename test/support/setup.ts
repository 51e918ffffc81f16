// Runs before each file of `npm test`. A worker is kept from file to file, and with it the libraries that it has loaded.
// Turnmark's own modules are loaded afresh, so that no file sees another's metrics, caches or mocks.
import { afterAll, vi } from 'vitest';
import { CommandHosts } from './command-hosts.ts';

vi.resetModules();
globalThis.commandHosts ??= new CommandHosts();

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
});
