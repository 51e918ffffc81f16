import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, credentials } from '@grpc/grpc-js';
import type { Target } from './targets.ts';
import type { Encoding, Request } from './workload.ts';

export interface Sender extends Disposable {
  /** Fails unless the request is acknowledged. */
  send(body: Buffer): Promise<void>;
}

const HEADERS: Record<Encoding, Record<string, string>> = {
  protobuf: { 'content-type': 'application/x-protobuf' },
  gzip: { 'content-type': 'application/x-protobuf', 'content-encoding': 'gzip' },
  json: { 'content-type': 'application/json' },
};

export function httpSender(target: Target, encoding: Encoding = 'protobuf'): Sender {
  return {
    async send(body) {
      const [response] = await once(
        request(`${target.http}/v1/traces`, { method: 'POST', headers: HEADERS[encoding] }).end(body),
        'response',
      );
      await once(response.resume(), 'end');
      if (response.statusCode !== 200) throw new Error(`A request was answered ${response.statusCode}`);
    },
    [Symbol.dispose]() {},
  };
}

export function grpcSender(target: Target): Sender {
  const client = new Client(new URL(target.grpc).host, credentials.createInsecure());
  const path = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';
  const asIs = (bytes: Buffer): Buffer => bytes;
  return {
    send: (body) =>
      new Promise((resolve, reject) =>
        client.makeUnaryRequest(path, asIs, asIs, body, (error) => (error ? reject(error) : resolve())),
      ),
    [Symbol.dispose]: () => client.close(),
  };
}

/** Sends as fast as it is acknowledged, on `connections` connections. Gives the number of spans sent. */
export async function flood(sender: Sender, batch: Iterable<Request>, connections: number = 4): Promise<number> {
  const shared = Iterator.from(batch);
  let spans = 0;
  const work = async (): Promise<void> => {
    for (let next = shared.next(); !next.done; next = shared.next()) {
      spans += next.value.spans;
      await sender.send(next.value.body);
    }
  };
  await Promise.all(Array.from({ length: connections }, work));
  return spans;
}

/** Sends on a fixed schedule, whether or not earlier requests were answered. Gives each one's time to acknowledgement. */
export async function pace(
  sender: Sender,
  batch: Request[],
  perSecond: number,
  onSend?: (request: Request) => void,
): Promise<number[]> {
  const start = performance.now();
  const times: Promise<number>[] = [];
  for (const [index, next] of batch.entries()) {
    const wait = start + (index * 1000) / perSecond - performance.now();
    if (wait > 0) await sleep(wait);
    const sentAt = performance.now();
    onSend?.(next);
    times.push(sender.send(next.body).then(() => performance.now() - sentAt));
  }
  return Promise.all(times);
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;
}

/** The next `count` of an endless supply, which stays open. */
export function* some(supply: Iterator<Request>, count: number): Generator<Request> {
  for (let index = 0; index < count; index++) yield supply.next().value;
}
