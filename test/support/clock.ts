import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { HOUR_MS, MINUTE_MS } from '../../src/model/time.ts';
import { tempDir } from './cli.ts';

const SHIFTED = `import { openSync, readSync } from 'node:fs';
const [file, shifts] = [openSync(new URL('shifts', import.meta.url)), new Float64Array(2)];
const shift = (index) => (readSync(file, shifts, 0, 16, 0), shifts[index]);
const [wall, monotonic] = [Date.now, performance.now.bind(performance)];
Date.now = () => wall() + shift(0);
performance.now = () => monotonic() + shift(1);`;

/** The clocks of each process that is started with `env`, which a test moves instead of sleeping. Timers do not follow. */
export function testClock() {
  const shifts = new Float64Array(2);
  const dir = tempDir({ 'clock.mjs': SHIFTED, shifts: Buffer.alloc(16) });
  const save = () => writeFileSync(join(dir, 'shifts'), shifts, { flag: 'r+' });
  return {
    env: { NODE_OPTIONS: `--import ${pathToFileURL(join(dir, 'clock.mjs')).href}` },
    /** Sets the wall clock this far from the true time, as an operator might. */
    setWall(shiftMs: number) {
      shifts[0] = shiftMs;
      save();
    },
    /** Lets time pass, on the wall clock and on the monotonic one. */
    advance(ms: number) {
      shifts[0] += ms;
      shifts[1] += ms;
      save();
    },
  };
}

/** For a test of a budget, which a new hour or day would refill. */
export function clockEarlyInTheHour() {
  const clock = testClock();
  clock.setWall(MINUTE_MS - (Date.now() % HOUR_MS));
  return clock;
}
