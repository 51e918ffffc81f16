const AZURE_HOST = /\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn)$/;

/** Takes the forms that portals show: a resource's bare address, or a whole `/chat/completions?api-version=` URL. */
export function splitBaseUrl(baseUrl: string): { baseURL: string; query: Record<string, string>; isAzure: boolean } {
  const url = new URL(baseUrl);
  const isAzure = AZURE_HOST.test(url.hostname) || url.searchParams.has('api-version');
  const path = url.pathname.replace(/(?:\/chat\/completions)?\/*$/, '') || (isAzure ? '/openai/v1' : '');
  return { baseURL: url.origin + path, query: Object.fromEntries(url.searchParams), isAzure };
}
