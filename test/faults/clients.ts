import { gzipSync } from 'node:zlib';
import { Client, compressionAlgorithms, credentials, Metadata, type ChannelCredentials } from '@grpc/grpc-js';

export type Signal = 'traces' | 'logs';

export const GRPC_METHODS = {
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
  logs: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
};

const asIs = (bytes: Buffer) => bytes;

/** A client with a connection of its own. A call gives its error, or null. */
export function grpcClient(url: string, { gzip = false, tls = undefined as ChannelCredentials | undefined } = {}) {
  const client = new Client(new URL(url).host, tls ?? credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
    ...(tls && { 'grpc.ssl_target_name_override': 'localhost' }),
    ...(gzip && { 'grpc.default_compression_algorithm': compressionAlgorithms.gzip }),
  });
  return {
    call: (signal: Signal, body: Buffer, headers: Record<string, string> = {}) =>
      new Promise<any>((resolve) => {
        client.makeUnaryRequest(GRPC_METHODS[signal], asIs, asIs, body, Metadata.fromHttp2Headers(headers), resolve);
      }),
    close: () => client.close(),
  };
}

export function grpcFrame(message: Buffer, isCompressed = false) {
  const prefix = Buffer.from([Number(isCompressed), 0, 0, 0, 0]);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** The four ways to send. Each says whether the request was acknowledged, and throws at a refusal that is final. */
export function connect(urls: { http: string; grpc: string }) {
  const channels = [grpcClient(urls.grpc), grpcClient(urls.grpc, { gzip: true })];
  const overHttp = (isGzipped: boolean) => async (signal: Signal, body: Buffer) => {
    const response = await fetch(`${urls.http}/v1/${signal}`, {
      method: 'POST',
      body: isGzipped ? gzipSync(body) : body,
      headers: { 'content-type': 'application/x-protobuf', ...(isGzipped && { 'content-encoding': 'gzip' }) },
    }).catch(() => undefined);
    await response?.arrayBuffer().catch(() => {});
    if (response && !response.ok && response.status !== 503) throw new Error(`HTTP ${response.status}`);
    return response?.ok ?? false;
  };
  const overGrpc = (channel: (typeof channels)[number]) => async (signal: Signal, body: Buffer) => {
    const error = await channel.call(signal, body);
    if (error?.metadata.get('grpc-status-details-bin').length > 0 && error.code !== 14) throw error;
    return !error;
  };
  return {
    ways: [overHttp(false), overHttp(true), ...channels.map(overGrpc)],
    close: () => channels.forEach((channel) => channel.close()),
  };
}
