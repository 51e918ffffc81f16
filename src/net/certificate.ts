/** What to do about a connection error's `code`, where it means that the server's certificate is not trusted. */
export function certificateFix(code: unknown): string | undefined {
  const isUntrusted = /SELF_SIGNED|UNABLE_TO_(?:GET_ISSUER|VERIFY)/.test(String(code));
  return isUntrusted ? "Name its certificate authority's PEM file in NODE_EXTRA_CA_CERTS." : undefined;
}
