import {
  createSecureServer,
  createServer,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import { hasBearerToken, listenOn, TIMEOUTS, type RunningServer } from '../net/listen.ts';
import type { Listener } from '../config/sections/listeners.ts';
import type { Signal } from '../model/log.ts';
import { ENCODINGS } from './content.ts';
import type { Intake } from './intake.ts';
import { Refusal, REFUSALS } from './refusal.ts';
import { encodeStatus } from './status.ts';

// Straight on HTTP/2, since a gRPC library reads and inflates a whole message before its handler runs. That would put
// the token check and the memory limits too late, and would lose the gzipped bytes, which are stored as they came.

const METHODS = new Map<string | undefined, Signal>([
  ['/opentelemetry.proto.collector.trace.v1.TraceService/Export', 'traces'],
  ['/opentelemetry.proto.collector.logs.v1.LogsService/Export', 'logs'],
  ['/opentelemetry.proto.collector.metrics.v1.MetricsService/Export', 'metrics'],
]);

/** Before each message: whether it is compressed, in one byte, and its length, in four. */
const PREFIX_BYTES = 5;
const EMPTY_MESSAGE = Buffer.alloc(PREFIX_BYTES);
const WINDOW_BYTES = 4 * 2 ** 20;
const REPLY = { ':status': 200, 'content-type': 'application/grpc', 'grpc-accept-encoding': ENCODINGS.join() };
const OPTIONS = { maxSessionMemory: 64, settings: { maxConcurrentStreams: 64, initialWindowSize: WINDOW_BYTES } };

const ignore = (): void => {};
const isGone = (stream: ServerHttp2Stream): boolean => stream.closed || stream.destroyed;

function acknowledge(stream: ServerHttp2Stream): void {
  if (isGone(stream)) return;
  stream.respond(REPLY, { waitForTrailers: true });
  stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(EMPTY_MESSAGE);
}

function refuse(stream: ServerHttp2Stream, refusal: Refusal, isGrpc: boolean): void {
  if (isGone(stream)) return;
  const { status, code } = REFUSALS[refusal.reason];
  const details = {
    // gRPC reports errors under status 200, which any other client would take for success.
    ':status': isGrpc ? 200 : status,
    'grpc-status': code,
    'grpc-message': encodeURI(refusal.message.toWellFormed()),
    'grpc-status-details-bin': encodeStatus(refusal).toString('base64'),
  };
  stream.respond({ ...REPLY, ...details }, { endStream: true });
  // Tells the sender to stop, once the answer has left.
  setImmediate(() => stream.close());
}

export async function startGrpcReceiver(listener: Listener, intake: Intake): Promise<RunningServer> {
  async function receive(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, isGrpc: boolean): Promise<void> {
    if (!isGrpc) throw new Refusal('unsupported', 'This port serves OTLP/gRPC. OTLP/HTTP has a port of its own.');
    const signal = METHODS.get(headers[':path']);
    if (!signal) throw new Refusal('not_found', 'Only the Export methods of traces, logs and metrics are served.');
    if (listener.token !== undefined && !hasBearerToken(headers.authorization, listener.token)) {
      throw new Refusal('unauthenticated', "Send this receiver's token as the metadata authorization: Bearer TOKEN.");
    }
    await intake.bodies.read(stream, { framing: PREFIX_BYTES }, async (body) => {
      if (isGone(stream)) return;
      if (body.length < PREFIX_BYTES || body.readUInt32BE(1) !== body.length - PREFIX_BYTES) {
        throw new Refusal('malformed', 'The call must hold exactly one whole message.');
      }
      const encoding = body[0] === 0 ? 'identity' : ENCODINGS.find((name) => name === headers['grpc-encoding']);
      if (!encoding) throw new Refusal('unsupported', 'Compression must be gzip, deflate or none.');
      await intake.accept(signal, { bytes: body.subarray(PREFIX_BYTES), isJson: false, encoding });
      acknowledge(stream);
    });
  }

  const sessions = new Set<ServerHttp2Session>();
  function onSession(session: ServerHttp2Session): void {
    sessions.add(session);
    const silence = setTimeout(() => session.destroy(), TIMEOUTS.headersTimeout);
    session.once('remoteSettings', () => {
      clearTimeout(silence);
      if (!session.destroyed) session.setLocalWindowSize(WINDOW_BYTES);
    });
    // No call lasts this long, so none is cut off.
    session.setTimeout(TIMEOUTS.keepAliveTimeout, () => session.destroy());
    session.on('error', ignore).once('close', () => {
      clearTimeout(silence);
      sessions.delete(session);
    });
  }

  function onStream(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    const isGrpc = headers['content-type']?.startsWith('application/grpc') ?? false;
    stream.on('error', ignore);
    receive(stream, headers, isGrpc).catch((error) => refuse(stream, intake.refuse(error), isGrpc));
  }

  return listenOn('receivers.grpc', listener, async (tls) => {
    const server = tls ? createSecureServer({ ...OPTIONS, ...tls }) : createServer(OPTIONS);
    server.on('session', onSession);
    server.on('stream', onStream);
    return { server, closeIdle: () => sessions.forEach((session) => session.close()) };
  });
}
