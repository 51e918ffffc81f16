import { join, resolve } from 'node:path';
import type { Asset, AssetKind, Page } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { isCsv } from '../../jobs/runs/datasets/read.ts';
import { formatFields } from '../layout.ts';
import { builtinNamed, formatBuiltins, listBuiltins } from './builtins.ts';
import { jsonLines } from './formats/json.ts';
import { everyItem, reportPage, wholePage } from './paging.ts';
import { noteAddedRows, publishEvaluator, uploadFile } from './publish.ts';
import type { Session } from './session.ts';
import { formatTime } from './text.ts';
import { writeOutput } from './write-output.ts';

type AssetSession<Options = object> = Session<{ kind: AssetKind; version?: string } & Options>;

const nounOf = ({ options }: AssetSession): string => options.kind.slice(0, -1);

function reportAssets(session: AssetSession, page: Page<Asset>): void {
  const { kind } = session.options;
  reportPage(session, page, `${kind} are registered`, {
    NAME: ({ name }) => name,
    VERSION: ({ version }) => version,
    ...(kind === 'datasets' && { ROWS: ({ row_count }: Asset) => row_count! }),
    CREATED: ({ created_at }) => formatTime(created_at),
    FINGERPRINT: ({ fingerprint }) => fingerprint.slice(0, 12),
  });
}

async function publish(session: AssetSession<{ fromFile: string; dropAdded?: boolean }>, name: string): Promise<void> {
  const { service, options } = session;
  const published =
    options.kind === 'datasets'
      ? await service.publishDataset({
          name,
          version: options.version,
          keep_added: !options.dropAdded,
          upload_id: await uploadFile(service, options.fromFile),
        })
      : await publishEvaluator(service, { name, source: options.fromFile, directory: resolve() });
  if (published.added_rows) noteAddedRows(published, options.fromFile);
  const what = `version ${published.version} of the ${nounOf(session)} ${name}`;
  session.report(published, () =>
    published.changed
      ? `Registered ${what}.`
      : `Unchanged: this is ${what}, whose latest is ${published.latest_version}.`,
  );
}

export async function createAsset(session: AssetSession<{ fromFile: string }>, name: string): Promise<void> {
  const { items } = await session.service.listAssets({ kind: session.options.kind });
  if (items.some((asset) => asset.name === name)) {
    const fix = `\`turnmark eval ${nounOf(session)} update\` registers a new version.`;
    throw new UserError('conflict', `The ${nounOf(session)} "${name}" already exists.`, fix);
  }
  await publish(session, name);
}

export async function updateAsset(session: AssetSession<{ fromFile: string }>, name: string): Promise<void> {
  await session.service.getAsset({ kind: session.options.kind, name });
  await publish(session, name);
}

export async function listAssets(session: AssetSession<{ builtin?: boolean }>): Promise<void> {
  if (!session.options.builtin)
    return reportAssets(session, await session.service.listAssets({ kind: session.options.kind }));
  const builtins = await listBuiltins();
  session.report(wholePage(builtins), () => formatBuiltins(builtins));
}

export async function listVersions(session: AssetSession, name: string): Promise<void> {
  reportAssets(session, await session.service.listVersions({ kind: session.options.kind, name }));
}

export async function showAsset(session: AssetSession, name: string): Promise<void> {
  const { kind, version } = session.options;
  const builtin = kind === 'evaluators' ? await builtinNamed(name) : undefined;
  if (builtin) return session.report(builtin, () => formatBuiltins([builtin]));
  const asset = await session.service.getAsset({ kind, name, version });
  session.report(asset, () =>
    formatFields({
      Name: name,
      Version: asset.version,
      Created: formatTime(asset.created_at),
      Rows: asset.row_count,
      Columns: asset.columns?.join(', '),
      Tags: asset.tags && JSON.stringify(asset.tags),
      Definition: asset.definition && JSON.stringify(asset.definition, null, 2),
    }),
  );
}

export async function downloadAsset(
  session: AssetSession<{ outputFile?: string; outputDir?: string }>,
  name: string,
): Promise<void> {
  const { service, options } = session;
  const { version, definition } = await service.getAsset({ kind: options.kind, name, version: options.version });
  const text = definition
    ? [`${JSON.stringify(definition, null, 2)}\n`]
    : jsonLines(everyItem((paging) => service.listDatasetRows({ name, version, ...paging })));
  const format = definition ? 'json' : 'jsonl';
  const { outputFile, outputDir } = options;
  const file = outputFile ?? (outputDir ? join(outputDir, `${name}-${version}.${format}`) : `${name}.${format}`);
  if (isCsv(file)) throw new UserError('usage', `This is written as ${format}, so the file cannot be named ${file}.`);
  await writeOutput(session, file, text, { format, overwrite: options.force, about: { name, version } });
}

export async function deleteAsset(session: AssetSession, name: string): Promise<void> {
  const { kind, version } = session.options;
  await session.service.getAsset({ kind, name, version });
  const what = `${version === undefined ? 'every version' : `version ${version}`} of the ${nounOf(session)} ${name}`;
  await session.confirmDeletion(what);
  session.report({ name, ...(await session.service.deleteAsset({ kind, name, version })) }, () => `Deleted ${what}.`);
}
