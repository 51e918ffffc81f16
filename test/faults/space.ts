import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { messageType } from '../../src/otlp/schema.ts';
import { grpcClient } from './clients.ts';
import type { Rig } from './rig.ts';
import { bulk } from './traffic.ts';

export const MIB = 2 ** 20;

export function bytesIn(folder: string) {
  const sizes = readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** Sends until both transports refuse, and checks that each tells its client to try again. */
export async function fillUntilRefused(rig: Rig, message: RegExp, bytes = MIB / 4) {
  const grpc = grpcClient(rig.sidecar.urls.grpc);
  try {
    for (let sent = 0; sent < 1000; sent++) {
      const [first, second] = [bulk(bytes), bulk(bytes)];
      const response = await rig.sidecar.post('traces', first.body);
      const error = await grpc.call('traces', second.body);
      if (response.ok) rig.acknowledged.add(first);
      if (!error) rig.acknowledged.add(second);
      if (response.ok || !error) continue;

      expect([response.status, response.headers.get('retry-after'), error.code]).toEqual([503, '1', 14]);
      expect(error.details).toMatch(message);
      const [{ typeUrl, value }] = (
        messageType('RpcStatus').decode(error.metadata.get('grpc-status-details-bin')[0]) as any
      ).details;
      expect(typeUrl).toBe('type.googleapis.com/google.rpc.RetryInfo');
      expect(Number((messageType('RetryInfo').decode(value) as any).retryDelay.seconds)).toBe(1);
      return;
    }
    expect.fail('No request was refused.');
  } finally {
    grpc.close();
  }
}
