import { hash } from 'node:crypto';
import { SCOPE_NAME, type Attributes, type AttributeValue } from '../../model/attributes.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { JsonWriter, piecesFor, type Piece } from './json-writer.ts';
import { mostNeededFirst, type Property } from './property-order.ts';
import { shorten } from './shorten.ts';

export type Kind = 'Request' | 'RemoteDependency' | 'Message' | 'Exception' | 'Event' | 'Metric';

const MAX_KEY_LENGTH = 150;
const PROPERTY_BYTES = 8192;
const CONTENT_BYTES = 262_144;
/** The service is reported to take 1,258,291 bytes. */
const ITEM_BYTES = 1_000_000;
/** With more, an envelope cannot fit however short its values are, so they are neither sorted nor shortened again. */
const MOST_PROPERTIES = ITEM_BYTES / '"k":"",'.length;
const SHORTEST_VALUE_BYTES = 64;
/** Values up to this length are written as they come, unless together they take more than `UNSORTED_BYTES`. */
const LONG_VALUE = 512;
const UNSORTED_BYTES = 8192;
const TICKS_PER_SECOND = 1e7;
const LONGEST_TICKS = 1000 * 86_400 * TICKS_PER_SECOND - 1;

const CONTENT_KEYS = new Set([
  'gen_ai.input.messages',
  'gen_ai.output.messages',
  'gen_ai.system_instructions',
  'gen_ai.tool.definitions',
  'gen_ai.tool.call.arguments',
  'gen_ai.tool.call.result',
  'gen_ai.evaluation.explanation',
]);

const bytesAsBase64 = (_key: string, value: unknown): unknown =>
  value instanceof Uint8Array ? Buffer.from(value).toString('base64') : value;

export function textOf(value: AttributeValue | undefined): string {
  if (typeof value === 'string') return value;
  if (value == null) return '';
  if (typeof value !== 'object') return String(value);
  return value instanceof Uint8Array ? Buffer.from(value).toString('base64') : JSON.stringify(value, bytesAsBase64);
}

/** A key that is too long ends in a hash of itself, so that it stays apart from its neighbours. */
function fitKey(key: string): string {
  if (key.length <= MAX_KEY_LENGTH) return key || '(empty)';
  return `${key.slice(0, MAX_KEY_LENGTH - 9).toWellFormed()}~${hash('sha256', key).slice(0, 8)}`;
}

const keyPiece = piecesFor((name) => `"${name}":`);
const openingPiece = piecesFor((kind) => `{"ver":1,"name":"Microsoft.ApplicationInsights.${kind}","time":"`);
const dataPiece = piecesFor((kind) => `,"data":{"baseType":"${kind}Data","baseData":{"ver":2,`);

/** Writes envelopes, one to a line: `open`, tags as `field`s, `data`, further `field`s, and `close`. */
export class EnvelopeWriter extends JsonWriter {
  #valueBytes = CONTENT_BYTES;
  /** The size in bytes of the last envelope's longest property. A limit above this would shorten nothing. */
  #longestProperty = 0;
  #second = NaN;
  #secondText = '';

  /** Writes an envelope, and lowers the limit on values until it fits. So the longest values are shortened first. */
  fitted(write: () => void): void {
    const start = this.length;
    this.#valueBytes = CONTENT_BYTES;
    write();
    while (this.length - start > ITEM_BYTES && this.#valueBytes > SHORTEST_VALUE_BYTES) {
      this.#valueBytes /= 2;
      if (this.#valueBytes >= this.#longestProperty) continue;
      this.length = start;
      write();
    }
  }

  /**
   * Starts an envelope. `source` is the encoded JSON from `iKey` to the resource's last tag. A missing time becomes
   * now.
   */
  open(kind: Kind, source: Piece, nanoseconds: bigint, sampleRate = 100): this {
    const microseconds = Number(nanoseconds / 1000n) || Date.now() * 1000;
    const second = Math.floor(microseconds / 1e6);
    if (second !== this.#second) this.#secondText = new Date(second * 1000).toISOString().slice(0, 20);
    this.#second = second;
    this.piece(openingPiece(kind)).ascii(this.#secondText);
    this.digits(microseconds - second * 1e6, 6);
    return this.literal('Z","sampleRate":').ascii(String(sampleRate)).piece(source);
  }

  data(kind: Kind): this {
    return this.closeObject().piece(dataPiece(kind));
  }

  /** Writes a field, unless its value is empty. */
  field(name: string, value: AttributeValue | undefined, maxBytes: number): this {
    if (value === undefined || value === null || value === '') return this;
    return this.piece(keyPiece(name)).string(shorten(textOf(value), maxBytes));
  }

  /** Writes a number or boolean field, unless JSON cannot hold the number. */
  scalar(name: string, value: number | boolean | undefined): this {
    if (typeof value !== 'boolean' && !Number.isFinite(value)) return this;
    return this.piece(keyPiece(name)).ascii(String(value)).ascii(',');
  }

  /** `[d.]hh:mm:ss.fffffff`, under 1000 days. */
  duration(nanoseconds: bigint): this {
    const ticks = Math.min(Math.max(Math.round(Number(nanoseconds) / 100), 0), LONGEST_TICKS);
    const seconds = Math.floor(ticks / TICKS_PER_SECOND);
    this.literal('"duration":"');
    if (seconds >= 86_400) this.ascii(`${Math.floor(seconds / 86_400)}.`);
    this.digits((seconds % 86_400) / 3600, 2).ascii(':');
    this.digits((seconds % 3600) / 60, 2).ascii(':');
    this.digits(seconds % 60, 2).ascii('.');
    return this.digits(ticks - seconds * TICKS_PER_SECOND, 7).ascii('",');
  }

  /** Writes the properties, and ends the envelope. */
  close(attributes: Attributes, measured?: AttributeValue, scopeName?: string): void {
    this.literal('"properties":{');
    const start = this.length;
    let rest: Property[] = [];
    let longest = 0;
    let count = 0;
    for (const key in attributes) {
      count++;
      const text = textOf(attributes[key]);
      longest = Math.max(longest, text.length);
      if (text.length > LONG_VALUE) rest.push([key, text]);
      else this.key(fitKey(key)).string(shorten(text, this.#valueBytes));
    }
    if (count > MOST_PROPERTIES) longest = 0;
    else if (this.length - start > UNSORTED_BYTES) {
      this.length = start;
      rest = Object.keys(attributes).map((key) => [key, textOf(attributes[key])]);
    }
    if (!(SCOPE_NAME in attributes)) this.field(SCOPE_NAME, scopeName, PROPERTY_BYTES);
    for (const [key, text] of mostNeededFirst(rest)) {
      const maxBytes = CONTENT_KEYS.has(key) ? this.#valueBytes : Math.min(this.#valueBytes, PROPERTY_BYTES);
      this.key(fitKey(key)).string(shorten(text, maxBytes));
    }
    this.#longestProperty = longest * 3;
    this.closeObject();
    const measurements = typeof measured === 'string' ? tryParseJson(measured) : measured;
    if (isObject(measurements)) {
      this.literal(',"measurements":{');
      for (const [key, value] of Object.entries(measurements)) {
        if (Number.isFinite(value)) this.key(fitKey(key)).ascii(`${value as number},`);
      }
      this.closeObject();
    }
    this.literal('}}}\n');
  }
}
