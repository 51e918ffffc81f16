import type { IncomingMessage, ServerResponse } from 'node:http';
import express, { type Request, type Response } from 'express';
import { hasBearerToken, listenHttp, type RunningServer } from '../net/listen.ts';
import type { Listener } from '../config/sections/listeners.ts';
import type { Signal } from '../model/log.ts';
import { ENCODINGS } from './content.ts';
import type { Intake } from './intake.ts';
import { Refusal, REFUSALS, RETRY_AFTER_SECONDS } from './refusal.ts';
import { encodeStatus } from './status.ts';

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';

// Langfuse's exporter adds this prefix to whatever base URL it is given.
const PREFIXES = ['', '/api/public/otel'];

const HEADERS: Partial<Record<keyof typeof REFUSALS, object>> = {
  unavailable: { 'retry-after': RETRY_AFTER_SECONDS },
  too_slow: { connection: 'close' },
  unauthenticated: { 'www-authenticate': 'Bearer' },
  wrong_method: { allow: 'POST' },
};

function mediaTypeOf(request: IncomingMessage): string | undefined {
  return request.headers['content-type']?.split(';', 1)[0]!.trim().toLowerCase();
}

function refuse(request: IncomingMessage, response: ServerResponse, refusal: Refusal): void {
  const { status, code } = REFUSALS[refusal.reason];
  const isProtobuf = mediaTypeOf(request) === PROTOBUF;
  response.writeHead(status, { 'content-type': isProtobuf ? PROTOBUF : JSON_TYPE, ...HEADERS[refusal.reason] });
  response.end(isProtobuf ? encodeStatus(refusal) : JSON.stringify({ code, message: refusal.message }));
}

export async function startHttpReceiver(listener: Listener, intake: Intake): Promise<RunningServer> {
  async function receive(signal: Signal, request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST') throw new Refusal('wrong_method', 'OTLP requests use POST.');
    if (listener.token !== undefined && !hasBearerToken(request.headers.authorization, listener.token)) {
      throw new Refusal('unauthenticated', "Send this receiver's token as the header Authorization: Bearer TOKEN.");
    }
    const mediaType = mediaTypeOf(request);
    if (mediaType !== PROTOBUF && mediaType !== JSON_TYPE) {
      throw new Refusal('unsupported', `Content-Type must be ${PROTOBUF} or ${JSON_TYPE}.`);
    }
    const named = request.headers['content-encoding']?.toLowerCase() || 'identity';
    const encoding = ENCODINGS.find((name) => name === named);
    if (!encoding) throw new Refusal('unsupported', 'Content-Encoding must be gzip, deflate or absent.');

    const isJson = mediaType === JSON_TYPE;
    const stated = Number(request.headers['content-length'] ?? 0);
    await intake.bodies.read(request, { stated, ownsChunks: true }, async (bytes) => {
      await intake.accept(signal, { bytes, isJson, encoding });
      const reply = isJson ? '{}' : '';
      response.writeHead(200, { 'content-type': mediaType, 'content-length': reply.length }).end(reply);
    });
  }

  // A whole Express app would change the prototype of each request and response, which slows Node's own HTTP code.
  const router = express.Router();
  for (const signal of ['traces', 'logs', 'metrics'] as const) {
    router.all(
      PREFIXES.map((prefix) => `${prefix}/v1/${signal}`),
      (request, response) =>
        receive(signal, request, response).catch((error) => refuse(request, response, intake.refuse(error))),
    );
  }
  return listenHttp('receivers.http', listener, (request, response) => {
    router(request as Request, response as Response, () => {
      const refusal = new Refusal('not_found', 'OTLP is served at /v1/traces, /v1/logs and /v1/metrics.');
      refuse(request, response, intake.refuse(refusal));
    });
  });
}
