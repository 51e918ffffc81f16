import { promisify } from 'node:util';
import {
  logVerbosity,
  Metadata,
  Server,
  ServerCredentials,
  setLogVerbosity,
  type handleUnaryCall,
} from '@grpc/grpc-js';
import { cannotListen, formatAddress, hasBearerToken, readTls, TIMEOUTS, type RunningServer } from '../api/listen.ts';
import type { Listener } from '../config/sections/listeners.ts';
import type { Signal } from '../model/log.ts';
import { Refusal, refusalFor, REFUSALS, type Intake } from './intake.ts';
import { encodeStatus } from './status.ts';

const METHODS: Record<Signal, string> = {
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
  logs: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
};

const ACCEPTED = Buffer.alloc(0);
const asIs = (bytes: Buffer): Buffer => bytes;

function credentialsFor({ tls }: Listener): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  const { cert, key, ca } = readTls('receivers.grpc', tls);
  return ServerCredentials.createSsl(ca ?? null, [{ cert_chain: cert, private_key: key }], ca !== undefined);
}

export async function startGrpcReceiver(listener: Listener, intake: Intake): Promise<RunningServer> {
  // Its own messages would break the one-JSON-object-a-line log, and every failure reaches us as an error anyway.
  setLogVerbosity(logVerbosity.NONE);
  const server = new Server({
    'grpc.max_receive_message_length': intake.maxRequestBytes,
    'grpc.max_concurrent_streams': 64,
    'grpc.max_connection_idle_ms': TIMEOUTS.keepAliveTimeout,
    'grpc.keepalive_time_ms': TIMEOUTS.requestTimeout,
    'grpc.keepalive_timeout_ms': TIMEOUTS.headersTimeout,
    'grpc.enable_channelz': 0,
    'grpc-node.flow_control_window': 4 * 2 ** 20,
  });

  async function receive(signal: Signal, bytes: Buffer, metadata: Metadata): Promise<void> {
    if (listener.token !== undefined && !hasBearerToken(metadata.get('authorization')[0]?.toString(), listener.token)) {
      throw new Refusal('unauthenticated', "Send this receiver's token as the metadata authorization: Bearer TOKEN.");
    }
    await intake.accept(signal, { bytes, isJson: false, isGzipped: false });
  }

  for (const [signal, path] of Object.entries(METHODS) as [Signal, string][]) {
    const handler: handleUnaryCall<Buffer, Buffer> = (call, answer) => {
      receive(signal, call.request, call.metadata).then(
        () => answer(null, ACCEPTED),
        (error) => {
          const refusal = refusalFor(error);
          const metadata = new Metadata();
          metadata.set('grpc-status-details-bin', encodeStatus(refusal));
          answer({ code: REFUSALS[refusal.reason].code, details: refusal.message, metadata });
        },
      );
    };
    server.register(path, handler, asIs, asIs, 'unary');
  }

  const { listen } = listener;
  const port = await promisify(server.bindAsync.bind(server))(formatAddress(listen), credentialsFor(listener)).catch(
    (error) => {
      throw cannotListen('receivers.grpc', listen, error);
    },
  );
  return {
    url: `${listener.tls ? 'https' : 'http'}://${formatAddress({ host: listen.host, port })}`,
    async close(graceMs) {
      await new Promise((resolve) => {
        server.tryShutdown(resolve);
        setTimeout(resolve, graceMs).unref();
      });
      server.forceShutdown();
    },
  };
}
