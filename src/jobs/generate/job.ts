import type { GenerationRequest } from '../../api/evals.ts';
import type { Config } from '../../config/load.ts';
import { UserError } from '../../model/errors.ts';
import type { RunStore } from '../../store/runs/store.ts';
import { emptyProgress, type JobContext } from '../job.ts';
import { askingModel } from './ask.ts';
import { gatherBrief } from './brief.ts';
import { generateRows } from './dataset.ts';
import { generateRubric } from './rubric.ts';

export function queueGeneration(store: RunStore, { judge }: Config, request: GenerationRequest): Promise<string> {
  const model = request.model ?? judge.model;
  if (!judge.base_url || !model) {
    const fix = judge.base_url
      ? 'Give --generation-model, or set judge.model.'
      : 'Set judge.base_url in turnmark.yaml, or TURNMARK_JUDGE_BASE_URL.';
    throw new UserError('invalid_config', "Generating needs a model on the judge's endpoint.", fix);
  }
  const progress = emptyProgress(request.kind === 'dataset' ? request.max_samples : 1);
  return store.jobs.create({ kind: request.kind, plan: { ...request, model }, progress });
}

export async function executeGeneration({ config, store, job, evaluators, signal }: JobContext): Promise<void> {
  const request = job.plan as GenerationRequest;
  const { progress } = job;
  const note = (text: string): void => void progress.notes.push(text);
  const brief = await gatherBrief(request, { config, now: job.createdAt, signal, note });
  const ask = askingModel(evaluators, request.model!, signal);
  const made =
    request.kind === 'dataset' ? await generateRows(brief, request, ask, progress) : [await generateRubric(brief, ask)];
  signal.throwIfAborted();
  progress.done = made.length;
  job.content = await store.transaction(async ({ contents }) => {
    const id = await contents.create('rows');
    await contents.append(id, made, { seal: true });
    return id;
  });
}
