const AZURE_HOST = /\.(?:(?:openai|cognitiveservices|services\.ai)\.azure|api\.cognitive\.microsoft)\.(com|us|cn)$/;
const DEPLOYMENT = /(?<=\/openai\/deployments\/)[^/]+$/;
/** The paths under which the portals show one Azure resource. */
const RESOURCE_PATH = /^(?:\/openai(?:\/v1|\/deployments\/[^/]+)?|\/api\/projects\/[^/]+)?$/;

export interface BaseUrl {
  baseURL: string;
  query: Record<string, string>;
  isAzure: boolean;
  /** For an Entra token. */
  scope: string;
}

/** Takes the forms that portals show: a resource's or a project's address, or the whole URL of an operation. */
export function splitBaseUrl(baseUrl: string): BaseUrl {
  const url = new URL(baseUrl);
  const query = Object.fromEntries(url.searchParams);
  const cloud = AZURE_HOST.exec(url.hostname)?.[1];
  const isAzure = cloud !== undefined || 'api-version' in query;
  let path = url.pathname.replace(/(?:\/chat\/completions|\/responses)?\/*$/, '');
  if (isAzure && RESOURCE_PATH.test(path) && !(DEPLOYMENT.test(path) && 'api-version' in query)) {
    path = '/openai/v1';
    // Azure's `/openai/v1` route refuses a dated `api-version`.
    delete query['api-version'];
  }
  if (url.hostname === 'api.openai.com') path ||= '/v1';
  const isClassic = 'api-version' in query || (cloud ?? 'com') !== 'com';
  const scope = `https://${isClassic ? 'cognitiveservices' : 'ai'}.azure.${cloud ?? 'com'}/.default`;
  return { baseURL: url.origin + path, query, isAzure, scope };
}

/** Azure's versioned route takes the model from its path, and ignores the one in the body. */
export function withDeployment(baseURL: string, model: string): string {
  return baseURL.replace(DEPLOYMENT, encodeURIComponent(model));
}
