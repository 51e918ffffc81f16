// Where a model's files come from: a repository on a Hugging Face hub, or a folder.
import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import { z } from 'zod';
import { messageOf, UserError } from '../model/errors.ts';

export interface SourceFile {
  bytes: AsyncIterable<Uint8Array>;
  size: number | undefined;
  /** What the source says that the bytes hash to. */
  sha256: string | undefined;
}

export interface Source {
  name: string;
  revision: string | null;
  /** Paths with `/`. */
  files: string[];
  open(file: string): Promise<SourceFile>;
}

export interface Hub {
  url: string;
  token: string | undefined;
}

const repositorySchema = z.object({
  sha: z.string().regex(/^[\da-f]{40}$/),
  siblings: z.array(z.object({ rfilename: z.string(), lfs: z.object({ sha256: z.string() }).nullish() })),
});

export function folderSource(path: string): Source {
  const folder = resolve(path);
  if (!existsSync(folder) || !statSync(folder).isDirectory())
    throw new UserError('not_found', `${path} is not a folder.`);
  return {
    name: basename(folder),
    revision: null,
    files: readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => file.replaceAll(sep, '/')),
    async open(file) {
      const whole = join(folder, file);
      return { bytes: createReadStream(whole), size: statSync(whole).size, sha256: undefined };
    },
  };
}

/** A branch or a tag is resolved once, so every file comes from one commit. */
export async function hubSource(hub: Hub, repository: string, revision: string): Promise<Source> {
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(repository))
    throw new UserError(
      'usage',
      `"${repository}" is not a repository's name, such as owner/model.`,
      'For a folder use --from.',
    );
  const offline = 'Set HF_ENDPOINT to a mirror, or copy the model here and use --from FOLDER.';
  async function get(path: string): Promise<Response> {
    const headers: Record<string, string> = hub.token ? { authorization: `Bearer ${hub.token}` } : {};
    const response = await fetch(`${hub.url.replace(/\/$/, '')}/${path}`, { headers }).catch((error: Error) => {
      throw new UserError(
        'unreachable',
        `The model hub cannot be reached: ${messageOf(error.cause ?? error)}`,
        offline,
      );
    });
    if (response.ok) return response;
    const advice =
      response.status < 429 ? 'Check the name and the revision. A private model needs HF_TOKEN.' : 'Try again later.';
    throw new UserError(
      'pull_failed',
      `The model hub answered ${response.status} for ${repository} at ${revision}.`,
      advice,
    );
  }

  const listing = await get(`api/models/${repository}/revision/${encodeURIComponent(revision)}?blobs=true`);
  const parsed = repositorySchema.safeParse(await listing.json().catch(() => undefined));
  if (!parsed.success) throw new UserError('pull_failed', 'The address does not answer as a model hub does.', offline);
  const { sha, siblings } = parsed.data;
  return {
    name: repository,
    revision: sha,
    files: siblings.map(({ rfilename }) => rfilename),
    async open(file) {
      const { body, headers } = await get(`${repository}/resolve/${sha}/${file}`);
      const size = headers.has('content-encoding') ? undefined : Number(headers.get('content-length')) || undefined;
      return { bytes: body!, size, sha256: siblings.find(({ rfilename }) => rfilename === file)?.lfs?.sha256 };
    },
  };
}
