import type { evalRoutes } from '../../api/evals.ts';
import type { Page, Run } from '../../api/evals-shapes.ts';
import type { Handlers } from '../../api/route.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { getRun, type RunTask } from './run.ts';
import { RunStore } from './store/store.ts';
import type { Task, TaskKind } from './store/tasks.ts';
import { launchTask } from './task.ts';
import { evalView, itemView, jobView, runView } from './views.ts';

export interface EvalHandlerOptions {
  /** Sets a queued run or job going. By default, in a process of its own. */
  launch?: ((config: Config, id: string) => unknown) | undefined;
}

interface Paging {
  limit: number;
  after?: string | undefined;
}

function page<Item>(items: Item[], total: number, next?: number | false): Page<Item> {
  return { items, count: items.length, total_count: total, continuation_token: next ? String(next) : null };
}

/** The operations of `turnmark eval`. They block while they read or write, so a sidecar calls them on a thread. */
export function createEvalHandlers(
  config: Config,
  { launch = launchTask }: EvalHandlerOptions = {},
): Handlers<typeof evalRoutes> {
  const store = new RunStore(config.data_dir);
  const { assets, contents, evals, items, tasks } = store;

  function definitionOf(nameOrId: string): EvalDefinition {
    const configured = config.evals.find(({ name }) => name === nameOrId);
    return configured ?? evals.get(nameOrId).definition;
  }

  async function start(id: string): Promise<void> {
    try {
      await launch(config, id);
    } catch (error) {
      tasks.setStatus(id, 'failed', { code: 'internal', message: `No process could be started: ${messageOf(error)}` });
    }
  }

  function cancel(id: string, noun: 'run' | 'job'): void {
    store.atomically(() => {
      const { status } = tasks.get(id, noun);
      if (status === 'completed' || status === 'failed')
        throw new UserError('conflict', `${id} has already ${status}.`);
      if (status !== 'canceled') tasks.setStatus(id, 'canceled');
    });
  }

  function listTasks<View>(
    kind: TaskKind,
    evalName: string | undefined,
    { limit, after }: Paging,
    view: (task: Task) => View,
  ): Page<View> {
    const found = tasks.list(kind, evalName, limit + 1, after === undefined ? undefined : Number(after));
    const next = found.length > limit && found[limit - 1]!.seq;
    return page(found.slice(0, limit).map(view), tasks.count(kind, evalName), next);
  }

  const showRun = (id: string): Run => runView(getRun(store, id));

  return {
    uploadRows: ({ upload_id, holds, rows, is_last }) =>
      store.atomically(() => {
        if (upload_id === undefined) contents.sweep([]);
        const id = upload_id ?? contents.create(holds);
        contents.append(id, rows, { seal: is_last });
        return { upload_id: id };
      }),
    findUpload: ({ fingerprint }) => ({ upload_id: contents.find(fingerprint) ?? null }),

    publishDataset: async (request) => (await import('./catalogue.ts')).publishUpload(store, request),
    publishEvaluator: async ({ name, definition }) =>
      (await import('./catalogue.ts')).publishDefinition(store, name, definition),
    addTurnsToDataset: async (request) => (await import('./add-turns.ts')).addTurns(store, config, request),
    listDatasetRows({ name, version, limit, after }) {
      const { asset, content } = assets.get('datasets', name, version);
      const rows = contents.page(content!, Number(after ?? 0), limit);
      const last = rows.at(-1)?.position ?? Infinity;
      return page(
        rows.map(({ json }) => JSON.parse(json)),
        asset.row_count!,
        last < asset.row_count! && last,
      );
    },
    listAssets({ kind }) {
      const latest = assets.latestOfEach(kind);
      return page(latest, latest.length);
    },
    listVersions({ kind, name }) {
      assets.get(kind, name);
      const versions = assets.versions(kind, name).map(({ asset }) => asset);
      return page(versions, versions.length);
    },
    getAsset: ({ kind, name, version }) => assets.get(kind, name, version).asset,
    deleteAsset: ({ kind, name, version }) => ({ deleted: store.deleting(() => assets.delete(kind, name, version)) }),

    registerEval({ definition }) {
      const registered = store.atomically(() => evals.register(definition));
      return { ...evalView(registered), changed: registered.changed };
    },
    listEvals({ limit, after }) {
      const all = evals.current();
      const rest = all.filter(({ seq }) => seq < Number(after ?? Infinity));
      return page(rest.slice(0, limit).map(evalView), all.length, rest.length > limit && rest[limit - 1]!.seq);
    },
    getEval: ({ eval: nameOrId }) => evalView(evals.get(nameOrId)),
    deleteEval: ({ eval: nameOrId }) => ({ deleted: store.deleting(() => evals.delete(nameOrId)) }),

    async startRun({ eval: nameOrId, ...options }) {
      const id = await (await import('./plan.ts')).queueRun(store, config, definitionOf(nameOrId), options);
      await start(id);
      return showRun(id);
    },
    previewRun: async ({ eval: nameOrId, ...options }) =>
      (await import('./preview.ts')).previewRun(store, config, definitionOf(nameOrId), options),
    listRuns: ({ eval: nameOrId, ...paging }) => listTasks('run', nameOrId, paging, (task) => runView(task as RunTask)),
    getRun: ({ run }) => showRun(run),
    cancelRun({ run }) {
      cancel(run, 'run');
      return showRun(run);
    },
    async resumeRun({ run }) {
      await (await import('./plan.ts')).requeueRun(store, config, run);
      await start(run);
      return showRun(run);
    },
    deleteRun: ({ run }) => ({ deleted: store.deleting(() => tasks.delete(getRun(store, run).id)) }),
    listRunItems({ run: id, status, limit, after }) {
      const run = getRun(store, id);
      const found = items.page(run, Number(after ?? 0), limit, status);
      const last = found.at(-1)?.position;
      const total = status
        ? [...new Set(status)].reduce((sum, name) => sum + run.progress.totals.rows[name], 0)
        : run.progress.done;
      if (last === undefined) return page([], total);
      const { holds } = contents.get(run.content!);
      const views = found.map((item) => itemView(run, holds, item));
      return page(views, total, items.page(run, last, 1, status).length > 0 && last);
    },
    getRunItem({ run: id, item: itemId }) {
      const run = getRun(store, id);
      const [item] = /^\d+$/.test(itemId) ? items.page(run, Number(itemId) - 1, 1) : [];
      if (item?.position !== Number(itemId)) throw new UserError('not_found', `${id} has no finished row "${itemId}".`);
      return itemView(run, contents.get(run.content!).holds, item);
    },
    compareRuns: async ({ run, baseline, ...listing }) =>
      (await import('./compare.ts')).compareStoredRuns(store, baseline, run, listing),

    async startJob(request) {
      const id = (await import('./generate/job.ts')).queueJob(store, config, request);
      await start(id);
      return jobView(tasks.get(id));
    },
    listJobs: ({ kind, ...paging }) => listTasks(kind, undefined, paging, jobView),
    getJob({ job, with_artifact }) {
      const task = tasks.get(job, 'job');
      if (!with_artifact || task.content === null) return jobView(task);
      const rows = [...contents.rows(task.content)].map(({ json }) => JSON.parse(json));
      return { ...jobView(task), artifact: task.kind === 'dataset' ? { rows } : { definition: rows[0] } };
    },
    cancelJob({ job }) {
      cancel(job, 'job');
      return jobView(tasks.get(job));
    },
    deleteJob: ({ job }) => ({ deleted: store.deleting(() => tasks.delete(tasks.get(job, 'job').id)) }),
  };
}
