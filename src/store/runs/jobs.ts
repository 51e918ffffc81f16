import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { GenerationKind, JobStatus } from '../../api/evals-shapes.ts';
import { isActive } from '../../api/task-status.ts';
import type { ErrorReport } from '../../model/error-report.ts';
import { UserError } from '../../model/errors.ts';
import type { Usage } from '../../model/result.ts';
import type { Queries } from '../database/database.ts';
import { allOf, databaseNow, isIn, sql, type Sql } from '../database/sql.ts';

export type JobKind = 'run' | GenerationKind;

export interface JobProgress {
  done: number;
  total: number | null;
  usage: Usage;
  /** What `usage` cost, where the judge has prices. */
  dollars?: number | undefined;
  notes: string[];
}

/** A run or a generation. One process at a time owns it, and shows that it is alive by a heartbeat. */
export interface Job<Plan = unknown, Progress extends JobProgress = JobProgress> {
  seq: number;
  id: string;
  kind: JobKind;
  evalId: string | null;
  /** The rows that a run scores, or what a generation made. */
  content: number | null;
  status: JobStatus;
  createdAt: number;
  finishedAt: number | null;
  error: ErrorReport | undefined;
  plan: Plan;
  progress: Progress;
  /** Set on a scheduled run, so that it is found again after a restart. */
  windowKey: string | null;
}

interface JobRow extends Omit<Job, 'error' | 'plan' | 'progress'> {
  owner: string | null;
  silentFor: number;
  error: string | null;
  plan: string;
  progress: string;
}

export interface JobFilter {
  kind: JobKind;
  /** An eval's name or id. */
  eval?: string | undefined;
}

/** A job whose owner has been silent for this long counts as interrupted. */
export const SILENT_FOR_MS = 45_000;

function hasEnded(owner: string | null): boolean {
  const [host, pid] = owner?.split(' ') ?? [];
  if (host !== hostname()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function fromRow({ owner, silentFor, ...row }: JobRow): Job {
  const isAbandoned = isActive(row) && (silentFor > SILENT_FOR_MS || hasEnded(owner));
  return {
    ...row,
    status: isAbandoned ? 'interrupted' : row.status,
    error: row.error === null ? undefined : JSON.parse(row.error),
    plan: JSON.parse(row.plan),
    progress: JSON.parse(row.progress),
  };
}

function matching({ kind, eval: name }: JobFilter): Sql {
  return allOf(
    sql`kind = ${kind}`,
    name && sql`eval_id IN (SELECT id FROM evals WHERE id = ${name} OR name = ${name})`,
  );
}

export class Jobs {
  readonly #queries: Queries;

  constructor(queries: Queries) {
    this.#queries = queries;
  }

  /** Queues a job, and gives its id. */
  async create(
    job: Pick<Job, 'kind' | 'plan' | 'progress'> & Partial<Pick<Job, 'evalId' | 'content' | 'windowKey'>>,
  ): Promise<string> {
    const id = `${job.kind === 'run' ? 'run' : 'job'}_${randomBytes(6).toString('hex')}`;
    await this.#queries.run(sql`
      INSERT INTO jobs (id, kind, eval_id, content, status, heartbeat_at, created_at, progress, plan, window_key)
      VALUES (${id}, ${job.kind}, ${job.evalId}, ${job.content}, 'queued', ${databaseNow}, ${Date.now()},
        ${JSON.stringify(job.progress)}, ${JSON.stringify(job.plan)}, ${job.windowKey})`);
    return id;
  }

  async find(id: string): Promise<Job | undefined> {
    return (await this.#select(sql`id = ${id}`))[0];
  }

  /** With `noun`, finds only a run or only a generation job. */
  async get(id: string, noun?: 'run' | 'job'): Promise<Job> {
    const job = await this.find(id);
    if (job && id.startsWith(noun ?? '')) return job;
    throw new UserError('not_found', `There is no ${noun ?? 'run or job'} "${id}".`);
  }

  /** Newest first, below the `seq` of `before`. */
  list(filter: JobFilter, limit: number, before: number = Number.MAX_SAFE_INTEGER): Promise<Job[]> {
    return this.#select(sql`${matching(filter)} AND seq < ${before} ORDER BY seq DESC LIMIT ${limit}`);
  }

  async count(filter: JobFilter): Promise<number> {
    return (await this.#queries.get<{ count: number }>(
      sql`SELECT count(*) AS count FROM jobs WHERE ${matching(filter)}`,
    ))!.count;
  }

  /** The latest run of a schedule's window. */
  async ofWindow(evalName: string, windowKey: string): Promise<Job | undefined> {
    const runs = matching({ kind: 'run', eval: evalName });
    return (await this.#select(sql`${runs} AND window_key = ${windowKey} ORDER BY seq DESC LIMIT 1`))[0];
  }

  /** Takes a queued job for this process. Gives the owner's token, unless the job is no longer queued. */
  async claim(id: string): Promise<string | undefined> {
    const owner = `${hostname()} ${process.pid} ${randomBytes(4).toString('hex')}`;
    const changes = await this.#queries.run(sql`UPDATE jobs
      SET status = 'in_progress', owner = ${owner}, heartbeat_at = ${databaseNow} WHERE id = ${id} AND status = 'queued'`);
    return changes > 0 ? owner : undefined;
  }

  /** False where the job has been canceled, deleted or resumed by another process. */
  async save({ id, progress, content }: Pick<Job, 'id' | 'progress' | 'content'>, owner: string): Promise<boolean> {
    const changes = await this.#queries.run(sql`UPDATE jobs
      SET heartbeat_at = ${databaseNow}, progress = ${JSON.stringify(progress)}, content = ${content}
      WHERE id = ${id} AND owner = ${owner}`);
    return changes > 0;
  }

  /** Takes the job from whoever owns it, or given `owner`, from that one alone. */
  async setStatus(
    id: string,
    status: Exclude<JobStatus, 'in_progress'>,
    { error, owner }: { error?: ErrorReport | undefined; owner?: string } = {},
  ): Promise<void> {
    await this.#queries.run(sql`UPDATE jobs SET status = ${status}, owner = NULL, heartbeat_at = ${databaseNow},
        finished_at = ${status === 'queued' ? null : Date.now()}, error = ${error && JSON.stringify(error)}
      WHERE ${allOf(sql`id = ${id}`, owner && sql`owner = ${owner}`)}`);
  }

  delete(id: string): Promise<number> {
    return this.#queries.run(sql`DELETE FROM jobs WHERE id = ${id}`);
  }

  /** Deletes a schedule's runs beyond the newest `kept`, except those whose id or window is `spared`. */
  deleteOldScheduled(evalName: string, kept: number, spared: string[]): Promise<number> {
    const scheduled = sql`${matching({ kind: 'run', eval: evalName })} AND window_key NOTNULL`;
    return this.#queries
      .run(sql`DELETE FROM jobs WHERE ${scheduled} AND NOT (window_key ${isIn(spared)} OR id ${isIn(spared)})
      AND seq NOT IN (SELECT seq FROM jobs WHERE ${scheduled} ORDER BY seq DESC LIMIT ${kept})`);
  }

  async #select(where: Sql): Promise<Job[]> {
    const rows = await this.#queries.all<JobRow>(sql`
      SELECT seq, id, kind, eval_id AS evalId, content, status, owner, ${databaseNow} - heartbeat_at AS silentFor,
        created_at AS createdAt, finished_at AS finishedAt, error, plan, progress, window_key AS windowKey
      FROM jobs WHERE ${where}`);
    return rows.map(fromRow);
  }
}
