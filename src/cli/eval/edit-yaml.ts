import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isMap, isSeq, parseDocument, type Document } from 'yaml';
import { isAgentEvalFile } from '../../config/agent-eval-file.ts';
import { readTextFile } from '../../config/text-file.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';

/** Changes a YAML file, or starts one. Its comments, its indent width and its line ends are kept. */
export function editYaml(file: string, change: (document: Document) => void): void {
  const text = existsSync(file) ? readTextFile(file) : '';
  const document: Document = parseDocument(text.replaceAll('\r\n', '\n'));
  if (isAgentEvalFile(document.toJS())) {
    const fix = 'Give `--path evals/azure.eval.yaml` to write a file that can hold several.';
    throw new UserError('usage', `${file} is in the single-agent eval.yaml format, which is read but not edited.`, fix);
  }
  if (!isMap(document.contents)) document.contents = document.createNode({});
  change(document);
  const indent = /^[\w-]+:.*\r?\n(?:\s*(?:#.*)?\n)*( +)\S/m.exec(text)?.[1]!.length ?? 2;
  const edited = document.toString({
    indent,
    indentSeq: !/^- /m.test(text),
    lineWidth: 0,
    flowCollectionPadding: false,
  });
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited);
}

/** Adds an entry to the list at `path`, in the place of one of the same name. */
export function putEntry(document: Document, path: string[], entry: JsonObject & { name: string }): void {
  const present = document.getIn(path);
  const list = isSeq(present) ? present : document.createNode([] as unknown[]);
  if (list !== present) document.setIn(path, list);
  if (list.items.length === 0) list.flow = false;
  const node = document.createNode(entry, { aliasDuplicateObjects: false });
  const index = list.items.findIndex((item) => isMap(item) && item.get('name') === entry.name);
  const replaced = list.items[index];
  if (isMap(replaced)) list.items[index] = Object.assign(node, { commentBefore: replaced.commentBefore });
  else list.items.push(node);
}
