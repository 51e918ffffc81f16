// Rewrites the files that are derived from the source. With --check, fails where one is out of date.
// Each module in scripts/generators/ exports `generate()`, which returns contents by path.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

for (const module of readdirSync(new URL('generators', import.meta.url))) {
  const { generate } = await import(`./generators/${module}`);
  for (const [path, content] of Object.entries<string>(await generate())) {
    if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
    if (process.argv.includes('--check')) {
      console.error(`${path} is out of date: run npm run generate`);
      process.exitCode = 1;
    } else {
      writeFileSync(path, content);
    }
  }
}
