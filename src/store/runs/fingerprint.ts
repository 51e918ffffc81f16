import { hash } from 'node:crypto';
import { canonicalJson } from '../../model/json.ts';

export function fingerprintOf(value: unknown): string {
  return hash('sha256', canonicalJson(value));
}

/** Rows are hashed in a chain that starts from '', so that the result is the same however they were sent. */
export function extendFingerprint(fingerprint: string, rowJson: string): string {
  return hash('sha256', fingerprint + rowJson);
}
