import { readFileSync } from 'node:fs';

const TICKS_A_SECOND = 100;
/** Enough for the kernel's ticks of 10 ms to give a mean to the millisecond. */
export const REPEATS = 10;

/** A process's user and system time, of all its threads. Linux only. */
export function cpuSecondsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** The mean milliseconds of CPU that the servers behind `url` spend on a request. */
export async function requestCpu(url: string, cpuSeconds: () => number, repeats: number = REPEATS): Promise<number> {
  const before = cpuSeconds();
  for (let repeat = 0; repeat < repeats; repeat++) {
    const response = await fetch(url);
    const body = await response.text();
    if (!response.ok) throw new Error(`${url}: ${body}`);
  }
  return Math.round((1000 * (cpuSeconds() - before)) / repeats);
}
