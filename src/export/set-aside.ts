import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Signal } from '../model/log.ts';
import { counter } from '../telemetry/metrics.ts';
import type { Loss } from './destination.ts';

/** Under the data folder. Each exporter has a folder in it, of OTLP requests in protobuf. */
export const SET_ASIDE_FOLDER = 'set-aside';

const BLOCK_BYTES = 4096;
const FILE_NAME = /^\d+-\w+\.\w+\.(\d+)\.\w+\.pb$/;

const evicted = counter('export_set_aside_evicted', 'Set-aside records deleted to make room for newer ones.', [
  'exporter',
]);

const spaceFor = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** One exporter's undeliverable records. When the folder is full, its oldest files are deleted. */
export class SetAside {
  readonly folder: string;
  readonly maxBytes: number;
  readonly #exporter: string;
  /** Sizes by file name, oldest first. */
  #files: Map<string, number> | undefined;
  #bytes = 0;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(dataDir: string, exporter: string, maxBytes: number) {
    this.folder = join(dataDir, SET_ASIDE_FOLDER, exporter.replace('/', '-'));
    this.maxBytes = maxBytes;
    this.#exporter = exporter;
  }

  /** Resolves once the records are on disk. */
  keep(signal: Signal, { reason, items }: Loss, otlp: Buffer): Promise<void> {
    const name = `${Date.now()}-${randomUUID().slice(0, 8)}.${reason}.${items}.${signal}.pb`;
    const write = this.#lastWrite.then(() => this.#write(name, otlp));
    this.#lastWrite = write.catch(() => undefined);
    return write;
  }

  async #write(name: string, otlp: Buffer): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const files = (this.#files ??= await this.#list());
    // A crash must not leave half a request under a name that says it is whole. The next write replaces such a file.
    const partial = join(this.folder, '.partial');
    try {
      await writeFile(partial, otlp, { mode: 0o600, flush: true });
      await rename(partial, join(this.folder, name));
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
    files.set(name, spaceFor(otlp.length));
    this.#bytes += spaceFor(otlp.length);
    for (const [oldest, size] of files) {
      if (this.#bytes <= this.maxBytes) break;
      files.delete(oldest);
      this.#bytes -= size;
      // The user may have sent it again and removed it.
      const wasThere = await rm(join(this.folder, oldest)).then(
        () => true,
        () => false,
      );
      if (wasThere) evicted.inc({ exporter: this.#exporter }, Number(FILE_NAME.exec(oldest)![1]));
    }
  }

  async #list(): Promise<Map<string, number>> {
    const files = new Map<string, number>();
    for (const name of (await readdir(this.folder)).filter((found) => FILE_NAME.test(found)).toSorted()) {
      files.set(name, spaceFor((await stat(join(this.folder, name))).size));
    }
    this.#bytes = files.values().reduce((sum, size) => sum + size, 0);
    return files;
  }
}
