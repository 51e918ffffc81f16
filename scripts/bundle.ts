// Joins Turnmark's modules and the libraries that most commands load into a few hundred files. A sidecar would otherwise
// open over a thousand at each start, which takes a third more CPU time, and more memory.
import { globSync, readFileSync } from 'node:fs';
import { posix, relative, sep } from 'node:path';
import { build, type Plugin } from 'vite';

/** Files that are opened by their path: the package's exports, threads, child processes, and code that is found by name. */
const ENTRIES = [
  '{index,vitest}.ts',
  'cli/{bin,program}.ts',
  'cli/commands/*.ts',
  'export/*/destination.ts',
  'evaluate/external/define-evaluator.ts',
  '**/*{worker,host}.ts',
];

/** They stay among the package's dependencies, since its types refer to them, and so that an audit reports them. */
const BUNDLED_LIBRARIES = new Set([
  'birpc',
  'cli-table3',
  'commander',
  'express',
  'fastest-levenshtein',
  'lru-cache',
  'openai',
  'p-queue',
  'pino',
  'prom-client',
  'protobufjs',
  'yaml',
  'zod',
]);

const DIST = '__PATH_TO_DIST__';
const withSlashes = (path: string): string => path.replaceAll(sep, '/');
const isOwn = (id: string): boolean => !relative('src', id).startsWith('..');

/** In whichever file a module ends up, its `import.meta.url` is its own place in `dist`, so that it finds its neighbours. */
const keepModuleUrls: Plugin = {
  name: 'keep-module-urls',
  transform(code, id) {
    if (!isOwn(id) || !code.includes('import.meta.url')) return null;
    const path = withSlashes(relative('src', id)).replace(/\.ts$/, '.js');
    return code.replaceAll('import.meta.url', `new URL('${DIST}/${path}', import.meta.url).href`);
  },
  renderChunk: (code, { fileName }) => code.replaceAll(DIST, posix.relative(posix.dirname(fileName), '.') || '.'),
};

export async function bundle(): Promise<void> {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const others = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !BUNDLED_LIBRARIES.has(name));
  const entries = globSync(ENTRIES, { cwd: 'src' }).map(withSlashes);
  await build({
    configFile: false,
    logLevel: 'warn',
    plugins: [keepModuleUrls],
    ssr: { noExternal: true },
    build: {
      ssr: true,
      target: 'esnext',
      emptyOutDir: false,
      license: { fileName: 'LICENSES.md' },
      rolldownOptions: {
        input: Object.fromEntries(entries.map((path) => [path.replace(/\.ts$/, ''), `src/${path}`])),
        // Whatever a bundled library imports is bundled with it.
        external: (id, importer) => isOwn(importer ?? '') && others.some((name) => `${id}/`.startsWith(`${name}/`)),
        // V8 optimises on a `const`, which Vite would turn into a `var`.
        output: { chunkFileNames: 'chunks/[name]-[hash].js', topLevelVar: false, comments: false },
      },
    },
  });
}
