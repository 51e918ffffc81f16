import type { evalRoutes } from '../../api/evals.ts';
import type { Generation, ItemStatus, Page, Run } from '../../api/evals-shapes.ts';
import type { Handlers } from '../../api/route.ts';
import type { Config } from '../../config/load.ts';
import type { EvalDefinition } from '../../config/sections/eval.ts';
import { cleanRow } from '../../model/clean-row.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import type { Job, JobFilter } from '../../store/runs/jobs.ts';
import { RUNS } from '../../store/runs/schema.ts';
import { RunStore } from '../../store/runs/store.ts';
import type { Store } from '../../store/store.ts';
import { getRun, type RunJob } from './run.ts';
import { evalView, generationView, itemView, runView } from './views.ts';

/** Sets a queued job going. */
export type Launch = (config: Config, id: string) => unknown;

interface Paging {
  limit: number;
  after?: string | undefined;
}

const inBackground: Launch = async (config, id) => (await import('../runner.ts')).launchJob(config, id);

function page<Item>(items: Item[], total: number, next?: number | false): Page<Item> {
  return { items, count: items.length, total_count: total, continuation_token: next ? String(next) : null };
}

/** The operations of `turnmark eval`. Some read a whole run, so a sidecar calls them on a thread. */
export function createEvalHandlers(
  config: Config,
  whole: Store,
  launch: Launch = inBackground,
): Handlers<typeof evalRoutes> {
  const store = new RunStore(whole);
  const { assets, contents, evals, items, jobs } = store;
  const showRun = async (id: string): Promise<Run> => runView(await getRun(store, id));
  const showGeneration = async (id: string): Promise<Generation> => generationView(await jobs.get(id, 'job'));

  async function definitionOf(nameOrId: string): Promise<EvalDefinition> {
    return config.evals.find(({ name }) => name === nameOrId) ?? (await evals.get(nameOrId)).definition;
  }

  async function start(id: string): Promise<string> {
    try {
      await launch(config, id);
    } catch (cause) {
      const error = { code: 'internal', message: `No process could be started: ${messageOf(cause)}` };
      await jobs.setStatus(id, 'failed', { error });
    }
    return id;
  }

  function cancel(id: string, noun: 'run' | 'job'): Promise<void> {
    return store.transaction(async (tx) => {
      const { status } = await tx.jobs.get(id, noun);
      if (status === 'completed' || status === 'failed')
        throw new UserError('conflict', `${id} has already ${status}.`);
      if (status !== 'canceled') await tx.jobs.setStatus(id, 'canceled');
    });
  }

  async function remove(id: string, noun: 'run' | 'job'): Promise<{ deleted: number }> {
    return { deleted: await store.deleting(async (tx) => tx.jobs.delete((await tx.jobs.get(id, noun)).id)) };
  }

  async function listJobs<View>(
    filter: JobFilter,
    { limit, after }: Paging,
    view: (job: Job) => View,
  ): Promise<Page<View>> {
    // Looking at a folder must leave no file in it.
    if (!whole.has(RUNS)) return page([], 0, false);
    const found = await jobs.list(filter, limit + 1, after === undefined ? undefined : Number(after));
    const next = found.length > limit && found[limit - 1]!.seq;
    return page(found.slice(0, limit).map(view), await jobs.count(filter), next);
  }

  async function countItems(run: RunJob, statuses: ItemStatus[] | undefined): Promise<number> {
    if (!statuses) return run.progress.done;
    const own = [...new Set(statuses)].reduce((sum, name) => sum + run.progress.totals.rows[name], 0);
    const takesFailed = statuses.includes('errored') && !statuses.includes('failed');
    return own + (takesFailed ? await items.countWithError(run, 'failed') : 0);
  }

  return {
    uploadRows: ({ upload_id, holds, rows, is_last }) =>
      store.transaction(async (tx) => {
        if (upload_id === undefined) await tx.contents.sweep([]);
        const id = upload_id ?? (await tx.contents.create(holds));
        await tx.contents.append(id, holds === 'rows' ? rows.map(cleanRow) : rows, { seal: is_last });
        return { upload_id: id };
      }),
    findUpload: async ({ fingerprint }) => ({ upload_id: (await contents.find(fingerprint)) ?? null }),

    publishDataset: async (request) => (await import('./catalogue.ts')).publishUpload(store, request),
    publishEvaluator: async ({ name, definition }) =>
      (await import('./catalogue.ts')).publishDefinition(store, name, definition),
    addTurnsToDataset: async (request) => (await import('./add-turns.ts')).addTurns(whole, request),
    async listDatasetRows({ name, version, limit, after }) {
      const { asset, content } = await assets.get('datasets', name, version);
      const rows = await contents.page(content!, Number(after ?? 0), limit);
      const last = rows.at(-1)?.position ?? Infinity;
      return page(
        rows.map(({ json }) => JSON.parse(json)),
        asset.row_count!,
        last < asset.row_count! && last,
      );
    },
    async listAssets({ kind }) {
      const latest = await assets.latestOfEach(kind);
      return page(latest, latest.length);
    },
    async listVersions({ kind, name }) {
      await assets.get(kind, name);
      const versions = (await assets.versions(kind, name)).map(({ asset }) => asset);
      return page(versions, versions.length);
    },
    getAsset: async ({ kind, name, version }) => (await assets.get(kind, name, version)).asset,
    deleteAsset: async ({ kind, name, version }) => ({
      deleted: await store.deleting((tx) => tx.assets.delete(kind, name, version)),
    }),

    async registerEval({ definition }) {
      const registered = await store.transaction((tx) => tx.evals.register(definition));
      return { ...evalView(registered), changed: registered.changed };
    },
    async listEvals({ limit, after }) {
      const all = whole.has(RUNS) ? await evals.current() : [];
      const rest = all.filter(({ seq }) => seq < Number(after ?? Infinity));
      return page(rest.slice(0, limit).map(evalView), all.length, rest.length > limit && rest[limit - 1]!.seq);
    },
    getEval: async ({ eval: nameOrId }) => evalView(await evals.get(nameOrId)),
    deleteEval: async ({ eval: nameOrId }) => ({ deleted: await store.deleting((tx) => tx.evals.delete(nameOrId)) }),

    async evaluateRow(request) {
      const [{ evaluateRow }, { RunSpending }] = await Promise.all([
        import('./evaluate-row.ts'),
        import('../../pipeline/run-spending.ts'),
      ]);
      await using spending = new RunSpending(whole, config);
      return await evaluateRow(config, request, { store, onUsage: (usage, key) => spending.add(usage, key) });
    },

    async startRun({ eval: nameOrId, ...options }) {
      const { queueRun } = await import('./plan.ts');
      return showRun(await start(await queueRun(store, config, await definitionOf(nameOrId), options)));
    },
    previewRun: async ({ eval: nameOrId, ...options }) =>
      (await import('./preview.ts')).previewRun(store, config, await definitionOf(nameOrId), options),
    listRuns: ({ eval: nameOrId, ...paging }) =>
      listJobs({ kind: 'run', eval: nameOrId }, paging, (job) => runView(job as RunJob)),
    getRun: ({ run }) => showRun(run),
    cancelRun: ({ run }) => cancel(run, 'run').then(() => showRun(run)),
    async resumeRun({ run }) {
      await (await import('./plan.ts')).requeueRun(store, config, run);
      return showRun(await start(run));
    },
    deleteRun: ({ run }) => remove(run, 'run'),
    async listRunItems({ run: id, status, limit, after }) {
      const run = await getRun(store, id);
      const found = await items.page(run, Number(after ?? 0), limit, status);
      const last = found.at(-1)?.position;
      const total = await countItems(run, status);
      if (last === undefined) return page([], total);
      const { holds } = await contents.get(run.content!);
      const views = found.map((item) => itemView(run, holds, item));
      return page(views, total, (await items.page(run, last, 1, status)).length > 0 && last);
    },
    async getRunItem({ run: id, item: itemId }) {
      const run = await getRun(store, id);
      const [item] = /^\d{1,15}$/.test(itemId) ? await items.page(run, Number(itemId) - 1, 1) : [];
      if (item?.position !== Number(itemId)) throw new UserError('not_found', `${id} has no finished row "${itemId}".`);
      return itemView(run, (await contents.get(run.content!)).holds, item);
    },
    compareRuns: async ({ run, baseline, ...listing }) =>
      (await import('./compare.ts')).compareStoredRuns(store, baseline, run, listing),

    async startJob(request) {
      const { queueGeneration } = await import('../generate/job.ts');
      return showGeneration(await start(await queueGeneration(store, config, request)));
    },
    listJobs: ({ kind, ...paging }) => listJobs({ kind }, paging, generationView),
    async getJob({ job: id, with_artifact }) {
      const job = await jobs.get(id, 'job');
      if (!with_artifact || job.content === null) return generationView(job);
      const rows = await Array.fromAsync(contents.rows(job.content), ({ json }) => JSON.parse(json));
      return { ...generationView(job), artifact: job.kind === 'dataset' ? { rows } : { definition: rows[0] } };
    },
    cancelJob: ({ job }) => cancel(job, 'job').then(() => showGeneration(job)),
    deleteJob: ({ job }) => remove(job, 'job'),
  };
}
