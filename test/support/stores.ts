import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { storeSchema } from '../../src/config/sections/store.ts';
import { openStore, type StoreLocation } from '../../src/store/store.ts';

/** The `store` section for an empty store of its own on that PostgreSQL server. */
export const storeSection = (url: string) => ({ url, schema: `test_${randomBytes(6).toString('hex')}` });

/** An empty store: on that PostgreSQL server, or else in SQLite. */
export function newLocation(postgresUrl?: string): StoreLocation {
  const folder = mkdtempSync(join(tmpdir(), 'turnmark-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return {
    data_dir: join(folder, 'data'),
    store: postgresUrl ? storeSchema.parse(storeSection(postgresUrl)) : undefined,
  };
}

/** Closed when the test ends. Opening one location twice stands for two processes. */
export async function openTestStore(location: StoreLocation, hasOwnThread = false) {
  const store = await openStore(location, { hasOwnThread });
  onTestFinished(() => store[Symbol.asyncDispose]());
  return store;
}
