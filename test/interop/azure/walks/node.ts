import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { followGuide } from '../first-hour.ts';
import { appWith, BESIDE, blocksOf } from '../guide.ts';
import { home, run, save, tools } from '../machine.ts';
import { assertSampled } from '../rows.ts';

const { sh, js } = blocksOf(BESIDE, 'Node.js');
symlinkSync(join(tools, 'node_modules'), join(home, 'node_modules'));
save('recipe.mts', js[0]);
await run(`${resolve('node_modules/.bin/tsc')} --noEmit --strict --skipLibCheck --module nodenext recipe.mts`);

save('distro.mjs', appWith('distro-stand-in.mjs', {}));
const telemetry = js[0].replace('@azure/monitor-opentelemetry', './distro.mjs');
assert.doesNotMatch(telemetry, /@azure/, 'The real distro must not be loaded.');
save('telemetry.mjs', telemetry);
save('app.mjs', appWith('support-app.mjs', { labels: js[1] }));
await followGuide(BESIDE, `${sh[0]}${process.execPath} --import ./telemetry.mjs app.mjs`, 400);
assertSampled();
process.exit(0);
