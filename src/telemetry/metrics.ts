import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** Each module declares its own metrics here. Label values come from closed sets or from the config. */
export const registry: Registry = new Registry();

export function counter<Label extends string>(name: string, help: string, labelNames: Label[] = []): Counter<Label> {
  return new Counter({ name: `turnmark_${name}_total`, help, labelNames, registers: [registry] });
}

export function histogram<Label extends string>(
  name: string,
  help: string,
  buckets: number[],
  labelNames: Label[] = [],
): Histogram<Label> {
  return new Histogram({ name: `turnmark_${name}`, help, buckets, labelNames, registers: [registry] });
}

/** A gauge that `read` sets at each scrape. Declaring a name again replaces the earlier gauge. */
export function gauge<Label extends string>(
  name: string,
  help: string,
  labelNames: Label[],
  read: (gauge: Gauge<Label>) => void,
): void {
  registry.removeSingleMetric(`turnmark_${name}`);
  const metric: Gauge<Label> = new Gauge({
    name: `turnmark_${name}`,
    help,
    labelNames,
    registers: [],
    collect: () => read(metric),
  });
  registry.registerMetric(metric);
}
