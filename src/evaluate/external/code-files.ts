import { createHash } from 'node:crypto';
import { readFileSync, realpathSync, statSync, type BigIntStats } from 'node:fs';
import { findPackageJSON } from 'node:module';
import { dirname, extname, isAbsolute, join, resolve } from 'node:path';
import type { EvaluatorDeclaration } from '../../config/sections/evaluators.ts';

/** A larger file at an absolute path is an interpreter, whose bytes differ from one machine to the next. */
const LARGEST_SCRIPT = 2 ** 20;
/** Only code files count. Any other file that a command names may be one that it writes to. */
const CODE = /\.(?:[cm]?[jt]s|py|sh|bash|rb|pl|php|go|jar|dll|exe|ya?ml|toml)$/;
const JS_ENDINGS = ['', '.js', '.ts', '.cjs', '.json', '/index.js', '/index.ts'];
const JS_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]([^'"`\n]+)['"`]/g;
const PYTHON_IMPORT = /(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^)]*\)|[^\n#;]+)/gm;
const OTHER_IMPORT = /^[ \t]*(?:source|\.|require_relative|require|load)[ \t(]+['"]?([\w./-]+)/gm;

export function statOfFile(path: string): BigIntStats | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? stats : undefined;
  } catch {
    return undefined;
  }
}

function signatureOf(path: string): string {
  const stats = statOfFile(path);
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeNs} ${stats?.ctimeNs}`;
}

/** An installed package stands for itself by its package.json, which holds its version. */
function packageFile(specifier: string, importer: string): string[] {
  try {
    return /^(?:node:|turnmark(?:\/|$))/.test(specifier) ? [] : [findPackageJSON(specifier, importer)!];
  } catch {
    return [];
  }
}

/** The files that Python could load for `a.b`: each package's __init__.py on the way, and the module itself. */
function pythonFiles(name: string, roots: string[]): string[] {
  const steps = name.split('.').filter(Boolean);
  const paths = roots.flatMap((root) => steps.map((_step, index) => join(root, ...steps.slice(0, index + 1))));
  return paths.flatMap((path) => [`${path}.py`, join(path, '__init__.py')]);
}

/** The paths that a file's import statements could mean. Most do not exist. */
function importsOf(file: string, text: string, roots: string[]): string[] {
  const folder = dirname(realpathSync(file));
  if (/\.[cm]?[jt]s$/.test(file)) {
    return [...text.matchAll(JS_IMPORT)].flatMap(([, name]) =>
      /^[./]/.test(name!) ? JS_ENDINGS.map((ending) => resolve(folder, name! + ending)) : packageFile(name!, file),
    );
  }
  if (file.endsWith('.py') || /^#!.*python/.test(text)) {
    return [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from = '', names]) => {
      const dots = /^\.*/.exec(from)![0].length;
      const bases = dots > 0 ? [resolve(folder, '../'.repeat(dots - 1))] : [folder, ...roots];
      return names!.split(',').flatMap((name) => pythonFiles(`${from}.${/[\w.]+/.exec(name)?.[0] ?? ''}`, bases));
    });
  }
  return [...text.matchAll(OTHER_IMPORT)].flatMap(([, name]) =>
    [folder, ...roots].flatMap((base) => [resolve(base, name!), resolve(base, name! + extname(file))]),
  );
}

/** The files behind a `module` or `command` evaluator, as they were at one moment. Imports are found by reading. */
export class CodeFiles {
  /** A hash of the files' contents without their paths, so that it is the same in every checkout. */
  readonly hash: string;
  readonly #files = new Map<string, { content: Buffer; signature: string }>();

  constructor({ module, command, directory }: EvaluatorDeclaration) {
    const hash = createHash('sha256');
    const words = command ?? [module!];
    const read = (path: string, isCode: boolean): void => {
      const signature = signatureOf(path);
      const content = readFileSync(path);
      hash.update(content);
      if (isCode) this.#files.set(path, { content, signature });
    };
    const readOnce = (path: string): void => {
      if (!this.#files.has(path) && statOfFile(path)) read(path, true);
    };
    for (const [index, word] of words.entries()) {
      const path = resolve(directory, word);
      const size = statOfFile(path)?.size;
      if (size === undefined || (size > LARGEST_SCRIPT && isAbsolute(word))) hash.update(`${word}\n`);
      else read(path, index === 0 || CODE.test(word));
      if (words[index - 1] === '-m') pythonFiles(`${word}.__main__`, [directory]).forEach(readOnce);
    }
    const roots = [directory, ...this.paths.map((path) => dirname(path))];
    // The loop also visits the files that it adds.
    for (const [path, { content }] of this.#files) {
      if (content.length <= LARGEST_SCRIPT) importsOf(path, content.toString(), roots).forEach(readOnce);
    }
    this.hash = hash.digest('hex').slice(0, 8);
  }

  get paths(): string[] {
    return [...this.#files.keys()];
  }

  /** The text of each file, by the path under which Node loads it. */
  sources(): Record<string, string> {
    return Object.fromEntries([...this.#files].map(([path, { content }]) => [realpathSync(path), content.toString()]));
  }

  /** Whether any of `paths` now holds something else. A file that was only saved again has not been edited. */
  isEdited(paths: string[]): boolean {
    return paths.some((path) => {
      const known = this.#files.get(path)!;
      const signature = signatureOf(path);
      if (signature === known.signature) return false;
      if (!statOfFile(path) || !readFileSync(path).equals(known.content)) return true;
      known.signature = signature;
      return false;
    });
  }
}
