import { execSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { build } from 'vite';
import { bundle } from './bundle.ts';

rmSync('dist', { recursive: true, force: true });
// Types are checked by `npm run typecheck`; leaving that out here keeps every test run's build short.
execSync('tsc --noCheck --emitDeclarationOnly', { stdio: 'inherit' });
cpSync('src', 'dist', { recursive: true, filter: (path) => !/\.tsx?$/.test(path) });
await bundle();
chmodSync('dist/cli/bin.js', 0o755);

// The dashboard is bundled with its libraries, so that they are not dependencies of the package.
await build({
  configFile: false,
  root: 'src/web',
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../../dist/web',
    emptyOutDir: true,
    license: { fileName: 'LICENSES.md' },
    // The Content-Security-Policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    rolldownOptions: { output: { entryFileNames: 'assets/main.js', assetFileNames: 'assets/[name][extname]' } },
  },
});
