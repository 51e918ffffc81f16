import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { EvalService } from '../../api/evals.ts';
import type { Published } from '../../api/evals-shapes.ts';
import type { DatasetDeclaration } from '../../config/evals-file.ts';
import type { EvaluatorDeclaration } from '../../config/sections/evaluators.ts';
import { configError, readYamlFile } from '../../config/yaml-file.ts';
import { UserError } from '../../model/errors.ts';
import { isObject } from '../../model/json.ts';
import { readDataset } from '../../jobs/runs/datasets/read.ts';
import { extendFingerprint } from '../../store/runs/fingerprint.ts';
import { printNote } from '../output.ts';
import { shown } from './project.ts';

const PIECE_LENGTH = 2 ** 20;

/** Whether the user means a file, since a registered name has no dot or slash. */
export function isPath(nameOrPath: string): boolean {
  return /[./\\]/.test(nameOrPath);
}

/** The nearest valid name for a dataset or an evaluator. */
export function asName(text: string): string {
  return text
    .normalize('NFKD')
    .replaceAll(/\p{M}/gu, '')
    .replaceAll(/[^\w-]+/g, '-')
    .slice(0, 240);
}

export async function upload(
  service: EvalService,
  holds: 'rows' | 'turns',
  all: AsyncIterable<object>,
): Promise<number> {
  let upload_id: number | undefined;
  let rows: Record<string, unknown>[] = [];
  let length = 0;
  for await (const row of all) {
    rows.push(row as Record<string, unknown>);
    if ((length += JSON.stringify(row).length) < PIECE_LENGTH) continue;
    ({ upload_id } = await service.uploadRows({ upload_id, holds, rows, is_last: false }));
    [rows, length] = [[], 0];
  }
  return (await service.uploadRows({ upload_id, holds, rows })).upload_id;
}

/** Reads the whole file first, so that a bad row stops it before anything is sent, and known rows are not sent again. */
export async function uploadFile(service: EvalService, path: string): Promise<number> {
  const file = shown(path);
  async function* rows(): AsyncGenerator<object> {
    for await (const { row } of readDataset(file)) yield row;
  }
  let fingerprint = '';
  for await (const { row } of readDataset(file)) fingerprint = extendFingerprint(fingerprint, JSON.stringify(row));
  if (fingerprint === '') throw new UserError('invalid_dataset', `${file} has no rows.`);
  return (await service.findUpload({ fingerprint })).upload_id ?? upload(service, 'rows', rows());
}

export function noteAddedRows({ name, version, latest_version, added_rows }: Published, file: string): void {
  if (version !== latest_version)
    printNote(`${name} is pinned to version ${version}, and its latest is ${latest_version}.`);
  if (!added_rows) return;
  printNote(
    `${name} also has rows that were added from live turns and are not in ${shown(file)}: ${added_rows}. ` +
      `\`turnmark eval dataset download ${name}\` gets them.`,
  );
}

export async function publishDataset(service: EvalService, declaration: DatasetDeclaration): Promise<Published> {
  const { name, file, version, tags } = declaration;
  if (!existsSync(file!)) {
    const { message } = configError(
      declaration,
      ['file'],
      `There is no file ${shown(file!)} for the dataset "${name}".`,
    );
    throw new UserError('invalid_dataset', message, 'Correct the path, or have `turnmark eval generate` write it.');
  }
  const published = await service.publishDataset({ name, version, tags, upload_id: await uploadFile(service, file!) });
  noteAddedRows(published, file!);
  return published;
}

export function hasDefinition({ source, definition }: EvaluatorDeclaration): boolean {
  return (source ?? definition) !== undefined;
}

export async function publishEvaluator(service: EvalService, declaration: EvaluatorDeclaration): Promise<Published> {
  const { name, source, directory } = declaration;
  // The service checks this too, but only here can an error name the file and line.
  (await import('../../evaluate/custom/definition-file.ts')).definedEvaluator(declaration);
  const written = source === undefined ? declaration.definition : readYamlFile(resolve(directory, source)).value;
  const inner = isObject(written) && 'definition' in written ? written.definition : written;
  return service.publishEvaluator({ name, definition: isObject(inner) ? inner : { dimensions: inner } });
}
