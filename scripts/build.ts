import { execSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
// Types are checked by `npm run typecheck`; leaving that out here keeps every test run's build short.
execSync('tsc --noCheck', { stdio: 'inherit' });
cpSync('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') });
chmodSync('dist/cli/bin.js', 0o755);
