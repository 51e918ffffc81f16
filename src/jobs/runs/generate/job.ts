import type { GenerationRequest } from '../../../api/evals.ts';
import type { Config } from '../../../config/load.ts';
import { UserError } from '../../../model/errors.ts';
import type { RunStore } from '../store/store.ts';
import { emptyProgress } from '../store/tasks.ts';
import type { Work } from '../work.ts';
import { askingModel } from './ask.ts';
import { gatherBrief } from './brief.ts';
import { generateRows } from './dataset.ts';
import { generateRubric } from './rubric.ts';

export function queueJob(store: RunStore, { judge }: Config, request: GenerationRequest): string {
  const model = request.model ?? judge.model;
  if (!judge.base_url || !model) {
    const fix = judge.base_url
      ? 'Give --generation-model, or set judge.model.'
      : 'Set judge.base_url in turnmark.yaml, or TURNMARK_JUDGE_BASE_URL.';
    throw new UserError('invalid_config', "Generating needs a model on the judge's endpoint.", fix);
  }
  const progress = emptyProgress(request.kind === 'dataset' ? request.max_samples : 1);
  return store.tasks.create({ kind: request.kind, evalId: null, content: null, plan: { ...request, model }, progress });
}

export async function executeJob({ config, store, task, evaluators, signal, save }: Work): Promise<void> {
  const request = task.plan as GenerationRequest;
  const { progress } = task;
  const note = (text: string): void => void progress.notes.push(text);
  const brief = await gatherBrief(request, { config, now: task.createdAt, signal, note });
  const ask = askingModel(evaluators, request.model!, signal);
  const made =
    request.kind === 'dataset' ? await generateRows(brief, request, ask, progress) : [await generateRubric(brief, ask)];
  signal.throwIfAborted();
  progress.done = made.length;
  save(() => {
    task.content = store.contents.create('rows');
    store.contents.append(task.content, made, { seal: true });
  });
}
