import type { Comparison, Run } from '../../api/evals-shapes.ts';
import { UserError } from '../../model/errors.ts';
import { ENOUGH_COVERAGE } from '../../model/stats.ts';
import { decideGate, parseGate, parseRate, worstOf, type Gate, type GateResult } from '../../jobs/runs/gates.ts';
import { printNote } from '../output.ts';

export interface GateOptions {
  failOn?: string[];
  minCoverage?: string;
  baseline?: string;
}

const EXIT_CODES = { met: 0, breached: 2, undecided: 3 };

export function minCoverageOf(flag: string | undefined): number {
  return flag === undefined ? ENOUGH_COVERAGE : parseRate(flag, '--min-coverage');
}

/** A run's gates. They are parsed before the run starts, so that a mistyped gate costs nothing. */
export class Gates {
  readonly all: Gate[];
  readonly #minCoverage: number;

  constructor({ failOn = [], minCoverage, baseline }: GateOptions) {
    this.all = failOn.map(parseGate);
    this.#minCoverage = minCoverageOf(minCoverage);
    if (baseline === undefined && this.all.some(({ kind }) => kind === 'regression')) {
      throw new UserError(
        'usage',
        "--fail-on regression needs --baseline: a run's id, an exported file, or `previous`.",
      );
    }
  }

  decide(run: Run | undefined, comparison: Comparison | undefined): GateResult[] | undefined {
    return this.all.length === 0
      ? undefined
      : this.all.map((gate) => decideGate(gate, run, comparison, this.#minCoverage));
  }
}

export function announceGates(results: GateResult[] = []): void {
  for (const { gate, status, message } of results) printNote(`Gate ${gate} ${status}: ${message}`);
  process.exitCode = EXIT_CODES[worstOf(results)];
}
