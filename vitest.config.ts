import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/interop/**'],
          // Twice the cores of a CI machine, since many tests wait out a timeout or a retry.
          maxWorkers: 4,
          isolate: false,
          setupFiles: 'test/support/setup.ts',
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'interop',
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
          include: ['test/interop/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 1_800_000,
          // The limit is there to end a broken test. Vitest's own is one second.
          expect: { poll: { timeout: 240_000 } },
        },
      },
    ],
  },
});
