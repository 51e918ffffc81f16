import { EventEmitter, once } from 'node:events';
import { reportOf } from '../../model/error-report.ts';
import { enterBackground } from '../runs/background.ts';
import { estimateRun } from '../runs/estimate.ts';
import type { Job, Order, Report } from './firing.ts';
import { runFiring } from './firing-run.ts';

enterBackground();

const interruption = new AbortController();
const { signal } = interruption;
const interrupt = (): void => interruption.abort();
// A terminal sends Ctrl-C here too, but it is the sidecar that decides when to stop.
process
  .on('SIGTERM', interrupt)
  .on('disconnect', interrupt)
  .on('SIGINT', () => {});

const report = (message: Report): Promise<unknown> => new Promise((sent) => process.send!(message, sent));

async function perform(job: Job): Promise<Report> {
  const { config, definition } = job;
  if ('estimate' in job)
    return { value: await estimateRun(config, definition, { window: job.estimate ?? undefined, signal }) };
  let { isBudgetSpent } = job;
  // One lasting listener, since orders that are read together are emitted before a new one could be added.
  const orders = new EventEmitter().on('budget_spent', () => (isBudgetSpent = true));
  process.on('message', (order: Order) => orders.emit(order));
  const value = await runFiring(config, definition, job.firing, signal, {
    isBudgetSpent: () => isBudgetSpent,
    spend: (usage) => void report({ usage }),
    async record(_definition, scored) {
      void report({ scored });
      await once(orders, 'more', { signal });
    },
  });
  return { value };
}

const [job] = await once(process, 'message');
await report(await perform(job).catch((error: unknown) => ({ error: reportOf(error) })));
if (process.connected) process.disconnect?.();
