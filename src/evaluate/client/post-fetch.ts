import { ReplyTooLarge } from '../../net/bounded-fetch.ts';
import { httpPost, type HttpReply } from '../../net/http-post.ts';

/** The body stays as bytes, since a web stream around it would cost more than the rest of the request. */
function responseOf({ status, headers, body, isCut }: HttpReply): Response {
  const text = async (): Promise<string> => {
    if (isCut) throw new ReplyTooLarge();
    return new TextDecoder().decode(body);
  };
  return Object.assign(new Response(null, { status, headers: headers as Record<string, string> }), { text });
}

/** What the OpenAI SDK needs of `fetch` to post JSON and read the reply's `text()`. */
export function postFetch(limits: { mostBytes: number; timeoutMs: number }): typeof fetch {
  return async (url, init) => {
    const { headers, body, signal } = init as { headers: Headers; body: string; signal: AbortSignal };
    const options = { ...limits, headers: Object.fromEntries(headers), signal };
    return responseOf(await httpPost(new URL(url as string), body, options));
  };
}
