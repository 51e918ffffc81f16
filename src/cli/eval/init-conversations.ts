// What `init` writes for an eval at conversation level, which depends on what its dataset holds.
import { existsSync } from 'node:fs';
import { readDataset } from '../../jobs/runs/datasets/read.ts';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import { scriptOf, seedOf } from '../../model/script.ts';
import { shown } from './project.ts';

export interface SimulationFlags {
  conversationMode?: 'static' | 'simulation';
  simulationModel?: string;
  numConversations?: number;
  maxTurns?: number;
}

interface Conversations {
  /** False where the rows are whole conversations, which leave the agent nothing to answer. */
  needsAgent: boolean;
  simulation?: JsonObject;
  /** The flags that make `generate` write rows which this eval can run. */
  generateFlags: string;
}

export function asksForSimulation(flags: SimulationFlags): boolean {
  const { conversationMode, simulationModel, numConversations, maxTurns } = flags;
  return conversationMode === 'simulation' || (simulationModel ?? numConversations ?? maxTurns) !== undefined;
}

export function refuseSimulationConflicts(
  flags: SimulationFlags & { source?: string; maxTraces?: number; evaluationLevel?: string },
): void {
  if (!asksForSimulation(flags)) return;
  const conflict = Object.entries({
    '--conversation-mode static': flags.conversationMode === 'static',
    '--evaluation-level turn': flags.evaluationLevel === 'turn',
    '--source traces': flags.source === 'traces',
    '--max-traces': flags.maxTraces !== undefined,
  }).find(([, isGiven]) => isGiven);
  if (conflict) throw new UserError('usage', `A simulated user cannot be combined with ${conflict[0]}.`);
}

/** Reads a dataset's file where there is one, and refuses a bad row before anything is written. */
export async function conversationsIn(
  { file }: { file?: string | undefined },
  flags: SimulationFlags,
  isGenerated: boolean,
): Promise<Conversations> {
  const hasFile = file !== undefined && existsSync(file);
  const isOpen = flags.conversationMode === undefined;
  let isSimulated = asksForSimulation(flags) || (isOpen && isGenerated && !hasFile);
  let needsAgent = isGenerated;
  for await (const { row, line } of hasFile ? readDataset(file) : []) {
    isSimulated ||= isOpen && 'test_case_description' in row && !row.messages && !row.query;
    try {
      if (isSimulated) seedOf(row);
      else needsAgent ||= scriptOf(row)?.some(({ response }) => response === undefined) ?? false;
    } catch (error) {
      throw error instanceof UserError ? new UserError(error.code, `${shown(file!)}:${line}: ${error.message}`) : error;
    }
  }
  const generateFlags = ` --evaluation-level conversation${isSimulated ? '' : ' --conversation-mode static'}`;
  if (!isSimulated) return { needsAgent, generateFlags };
  const { simulationModel: model, numConversations: num_conversations = 1, maxTurns: max_turns } = flags;
  const simulation = { ...(model && { model }), num_conversations, ...(max_turns && { max_turns }) };
  return { needsAgent: true, simulation, generateFlags };
}
