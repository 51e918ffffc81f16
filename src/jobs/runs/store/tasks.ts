import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { DatabaseSync } from 'node:sqlite';
import type { JobKind, Run, TaskStatus } from '../../../api/evals-shapes.ts';
import { isActive } from '../../../api/task-status.ts';
import { NO_USAGE } from '../../../evaluate/usage.ts';
import { UserError } from '../../../model/errors.ts';
import type { Usage } from '../../../model/result.ts';
import { query } from '../../../data-folder/database.ts';

export type TaskKind = 'run' | JobKind;

export interface Progress {
  done: number;
  total: number | null;
  usage: Usage;
  notes: string[];
}

/** A run or a generation job. One process at a time owns it, and shows that it is alive by a heartbeat. */
export interface Task<Plan = unknown, Done extends Progress = Progress> {
  seq: number;
  id: string;
  kind: TaskKind;
  evalId: string | null;
  /** The rows that a run scores, or what a job made. */
  content: number | null;
  status: TaskStatus;
  createdAt: number;
  finishedAt: number | null;
  error: Run['error'];
  plan: Plan;
  progress: Done;
}

interface TaskRow extends Omit<Task, 'error' | 'plan' | 'progress'> {
  owner: string | null;
  heartbeatAt: number;
  error: string | null;
  plan: string;
  progress: string;
}

const SELECT = `SELECT seq, id, kind, eval_id AS evalId, content, status, owner, heartbeat_at AS heartbeatAt,
  created_at AS createdAt, finished_at AS finishedAt, error, plan, progress FROM tasks`;
const SILENT_FOR_MS = 45_000;
const MATCHING = 'kind = ?1 AND (?2 ISNULL OR eval_id IN (SELECT id FROM evals WHERE id = ?2 OR name = ?2))';

export function emptyProgress(total: number | null): Progress {
  return { done: 0, total, usage: NO_USAGE, notes: [] };
}

function hasEnded(owner: string | null): boolean {
  const [host, pid] = owner?.split(' ') ?? [];
  if (host !== hostname()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function fromRow({ owner, heartbeatAt, ...row }: TaskRow): Task {
  const isAbandoned = isActive(row) && (Date.now() - heartbeatAt > SILENT_FOR_MS || hasEnded(owner));
  return {
    ...row,
    status: isAbandoned ? 'interrupted' : row.status,
    error: row.error === null ? undefined : JSON.parse(row.error),
    plan: JSON.parse(row.plan),
    progress: JSON.parse(row.progress),
  };
}

export class Tasks {
  readonly #database: DatabaseSync;

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  create({
    kind,
    evalId,
    content,
    plan,
    progress,
  }: Pick<Task, 'kind' | 'evalId' | 'content' | 'plan' | 'progress'>): string {
    const id = `${kind === 'run' ? 'run' : 'job'}_${randomBytes(6).toString('hex')}`;
    this.#database
      .prepare("INSERT INTO tasks VALUES (NULL, ?1, ?2, ?3, ?4, 'queued', NULL, ?5, ?5, NULL, NULL, ?6, ?7)")
      .run(id, kind, evalId, content, Date.now(), JSON.stringify(progress), JSON.stringify(plan));
    return id;
  }

  /** Given `noun`, a task of the other sort is not found. */
  get(id: string, noun?: 'run' | 'job'): Task {
    const row = query<TaskRow>(this.#database, `${SELECT} WHERE id = ?`).get(id);
    if (row && id.startsWith(noun ?? '')) return fromRow(row);
    throw new UserError('not_found', `There is no ${noun ?? 'run or job'} "${id}".`);
  }

  /** Newest first, below the `seq` of `before`. */
  list(kind: TaskKind, evalNameOrId: string | undefined, limit: number, before: number = Infinity): Task[] {
    return query<TaskRow>(this.#database, `${SELECT} WHERE ${MATCHING} AND seq < ?3 ORDER BY seq DESC LIMIT ?4`)
      .all(kind, evalNameOrId ?? null, before, limit)
      .map(fromRow);
  }

  count(kind: TaskKind, evalNameOrId?: string): number {
    const sql = `SELECT count(*) AS count FROM tasks WHERE ${MATCHING}`;
    return query<{ count: number }>(this.#database, sql).get(kind, evalNameOrId ?? null)!.count;
  }

  /** Takes a queued task for this process. Gives the owner's token, unless the task is no longer queued. */
  claim(id: string): string | undefined {
    const owner = `${hostname()} ${process.pid} ${randomBytes(4).toString('hex')}`;
    const sql =
      "UPDATE tasks SET status = 'in_progress', owner = ?, heartbeat_at = ? WHERE id = ? AND status = 'queued'";
    return this.#database.prepare(sql).run(owner, Date.now(), id).changes ? owner : undefined;
  }

  /** False where the task has been canceled, deleted or resumed by another process. */
  save({ id, progress, content }: Task, owner: string): boolean {
    const sql = 'UPDATE tasks SET heartbeat_at = ?, progress = ?, content = ? WHERE id = ? AND owner = ?';
    return this.#database.prepare(sql).run(Date.now(), JSON.stringify(progress), content, id, owner).changes > 0;
  }

  /** Takes the task from whoever owns it. */
  setStatus(id: string, status: Exclude<TaskStatus, 'in_progress'>, error?: Task['error']): void {
    this.#database
      .prepare('UPDATE tasks SET status = ?, owner = NULL, heartbeat_at = ?, finished_at = ?, error = ? WHERE id = ?')
      .run(status, Date.now(), status === 'queued' ? null : Date.now(), error ? JSON.stringify(error) : null, id);
  }

  isOwner(id: string, owner: string): boolean {
    return this.#database.prepare('SELECT 1 FROM tasks WHERE id = ? AND owner = ?').get(id, owner) !== undefined;
  }

  delete(id: string): number {
    return Number(this.#database.prepare('DELETE FROM tasks WHERE id = ?').run(id).changes);
  }
}
