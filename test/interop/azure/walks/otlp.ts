import assert from 'node:assert/strict';
import { followGuide } from '../first-hour.ts';
import { appWith, blocksOf, THROUGH } from '../guide.ts';
import { liveMetrics, save } from '../machine.ts';
import { scores } from '../rows.ts';

const { sh, python } = blocksOf(THROUGH, 'Send from the app');
save('app.py', appWith('support_app.py', { 'set-up': python[0], labels: python[1] }));
await followGuide(THROUGH, `${sh[0]}python app.py`, 30);
assert.ok(scores().length > 30);
assert.deepEqual(liveMetrics, []);
process.exit(0);
