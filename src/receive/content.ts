import { inflateSync } from 'node:zlib';
import { messageOf } from '../model/errors.ts';
import type { Payload, Signal } from '../model/log.ts';
import { jsonToProtobuf } from '../otlp/from-json.ts';
import { checkedPayload, gunzip, makeRoomFor, statedLength } from '../otlp/payload.ts';
import { Refusal, tooLarge } from './refusal.ts';

export const ENCODINGS = ['identity', 'gzip', 'deflate'] as const;

export interface Body {
  bytes: Buffer;
  isJson: boolean;
  encoding: (typeof ENCODINGS)[number];
}

/** Deflate cannot shrink anything further than this. */
const BEST_RATIO = 1032;
/** Parsed, a JSON value takes up to 80 bytes however few it has on the wire. */
const MAX_JSON_VALUES = 3_000_000;
const [QUOTE, BACKSLASH, COMMA, OPEN_BRACKET, OPEN_BRACE] = Buffer.from('"\\,[{');

const utf8 = new TextDecoder();

function inflate({ bytes, encoding }: Body, maxBytes: number): Buffer {
  if (encoding === 'identity' || bytes.length === 0) return bytes;
  // Check gzip's stated length first, to avoid inflating a body that is too large. An impossible length means that the
  // body was cut off.
  const stated = encoding === 'gzip' ? statedLength(bytes) : 0;
  if (stated > maxBytes && stated <= bytes.length * BEST_RATIO) throw tooLarge(maxBytes);
  try {
    return encoding === 'gzip' ? gunzip(bytes, maxBytes) : inflateSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(maxBytes);
    throw new Refusal('malformed', `The body is not valid ${encoding}: ${messageOf(error)}.`);
  }
}

/** Every value but the outermost follows a comma or an opening bracket. */
function hasTooManyValues(json: Buffer): boolean {
  if (json.length <= MAX_JSON_VALUES) return false;
  let values = 0;
  for (let at = 0; at < json.length && values <= MAX_JSON_VALUES; at++) {
    const byte = json[at];
    if (byte === COMMA || byte === OPEN_BRACKET || byte === OPEN_BRACE) values++;
    else if (byte === QUOTE) for (at++; at < json.length && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
  }
  return values > MAX_JSON_VALUES;
}

/** Checks a body, and gives it in the form that is stored. The payload takes over the body's memory. */
export function payloadOf(signal: Signal, body: Body, maxBytes: number): Payload {
  const plain = inflate(body, maxBytes);
  if (body.isJson && plain.length > 0) {
    if (hasTooManyValues(plain)) {
      throw new Refusal('too_large', `The request holds over ${MAX_JSON_VALUES} JSON values. Send smaller batches.`);
    }
    // Parsing takes up to seven times the body's size, which must not come on top of the last request's garbage.
    makeRoomFor(plain.length);
    return checkedPayload(signal, jsonToProtobuf(signal, utf8.decode(plain)));
  }
  // Readers trust the stated length to bound their memory. With several gzip members it covers only the last, so store
  // those inflated.
  const staysGzipped = body.encoding === 'gzip' && statedLength(body.bytes) === plain.length;
  return checkedPayload(signal, plain, staysGzipped ? body.bytes : undefined, { isOwned: true });
}
