import { isLoopback } from './scalars.ts';

export interface Connection {
  instrumentationKey: string;
  trackUrl: URL;
  /** The Entra scope for ingestion. */
  scope: string;
}

const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Reads an Application Insights connection string. Its errors quote none of it. */
export function parseConnectionString(text: string): Connection {
  if (text.length > 4096) throw new Error('A connection string has at most 4096 characters');
  const fields = new Map<string, string>();
  for (const pair of text.split(';').filter((part) => part.trim())) {
    const at = pair.indexOf('=');
    if (at < 0) throw new Error('Expected key=value pairs joined by ";", as on the resource\'s Overview page');
    fields.set(pair.slice(0, at).trim().toLowerCase(), pair.slice(at + 1).trim());
  }
  const instrumentationKey = fields.get('instrumentationkey') ?? '';
  if (!GUID.test(instrumentationKey)) throw new Error('Expected an InstrumentationKey that is a GUID');

  const suffix = fields.get('endpointsuffix');
  const host = suffix ? [fields.get('location'), 'dc', suffix].filter(Boolean).join('.') : undefined;
  const endpoint = fields.get('ingestionendpoint') || `https://${host ?? 'dc.services.visualstudio.com'}`;
  const trackUrl = URL.parse(`${endpoint.replace(/\/+$/, '')}/v2.1/track`);
  if (
    !trackUrl ||
    !(trackUrl.protocol === 'https:' || (trackUrl.protocol === 'http:' && isLoopback(trackUrl.hostname)))
  ) {
    throw new Error('The ingestion endpoint must be an https:// URL; http:// is accepted on loopback only');
  }
  const audience = fields.get('aadaudience') || 'https://monitor.azure.com';
  return { instrumentationKey, trackUrl, scope: `${audience.replace(/\/+(\.default)?$/, '')}/.default` };
}
