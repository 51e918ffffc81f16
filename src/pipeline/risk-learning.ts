import { prepareSignals } from '../evaluate/signals.ts';
import type { Result, Verdict } from '../model/result.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { Turn } from '../model/turn.ts';
import { riskFeatures, type Features } from '../sample/risk-features.ts';
import { Risk, type Outbreak, type RiskState } from '../sample/risk.ts';
import { Steering } from '../sample/steering.ts';
import type { Database } from '../store/database/database.ts';
import { takeOpinions } from '../store/results/opinions.ts';
import { readState, updateState } from '../store/results/state.ts';
import { readTurns } from '../store/results/turn-texts.ts';
import { warnOccasionally } from '../telemetry/logger.ts';
import type { LiveEval, LiveEvals } from './live-eval.ts';

/**
 * How many verdicts to learn from. A small budget's verdicts are all used, even if they come at once. In a steady
 * flood, more would teach little and would delay acknowledgements.
 */
const LESSONS = { atOnce: 200, perSave: 50 };
/** How soon what other sidecars have learned is read, where this one has nothing to save. */
const REREAD_MS = MINUTE_MS;

/** With the fingerprints of the judges that it was learned from. */
type Saved = RiskState & { judges: string };

interface Learner {
  risk: Risk;
  steering: Steering;
  lessons: ((risk: Risk) => void)[];
  /** How many more verdicts it may learn from for now. */
  allowance: number;
  readAt: number;
}

const judgesOf = ({ scorer }: LiveEval): string =>
  scorer.criteria.flatMap(({ judgeModel, fingerprint }) => (judgeModel === null ? [] : fingerprint)).join();

/** Keeps each judged eval's risk model, which all sidecars on the store teach and use. */
export class RiskLearning {
  readonly #evals: LiveEvals;
  readonly #database: Database;
  readonly #learners = new Map<string, Learner>();
  /** The free evaluators' verdicts on turns that wait for a judge, so that they are not worked out again. */
  readonly #checked = new WeakMap<Turn, Result[][]>();
  #signalsOf: Awaited<ReturnType<typeof prepareSignals>> | undefined;

  constructor(evals: LiveEvals, database: Database) {
    this.#evals = evals;
    this.#database = database;
  }

  steeringOf(evalName: string): Steering {
    return this.#learnerOf(evalName).steering;
  }

  /** Undefined until the eval's model has been read from the store. */
  outbreakOf(evalName: string): Outbreak | undefined {
    const learner = this.#learners.get(evalName);
    return learner && learner.readAt > -Infinity ? learner.risk.outbreak : undefined;
  }

  /** Takes each eval's results on the turn so far. */
  noteChecks(turn: Turn, results: Result[][]): void {
    this.#checked.set(turn, results);
  }

  riskOf(live: LiveEval, turn: Turn): number {
    return this.#learnerOf(live.definition.name).risk.of(this.#featuresOf(live, turn));
  }

  /** A turn is bad if any judge failed it, and good only if no judge's call went wrong. */
  learn(live: LiveEval, turn: Turn, verdicts: Verdict[]): void {
    const outcomes = verdicts.map(({ outcome }) => outcome);
    const isBad = outcomes.some((outcome) => outcome.status === 'scored' && !outcome.passed);
    const statuses = outcomes.map(({ status }) => status);
    const learner = this.#learnerOf(live.definition.name);
    if ((!isBad && (statuses.includes('errored') || !statuses.includes('scored'))) || learner.allowance === 0) return;
    learner.allowance--;
    const [features, now] = [this.#featuresOf(live, turn), Date.now()];
    learner.lessons.push((risk) => risk.learnVerdict(features, isBad, now));
  }

  /** Adds what this sidecar has seen to the stored models, and takes those over. */
  async save(): Promise<void> {
    const { judged } = this.#evals;
    for (const name of this.#learners.keys()) if (!this.#evals.get(name)) this.#learners.delete(name);
    if (judged.length === 0) return;
    this.#signalsOf ??= await prepareSignals();
    await this.#takeOpinions();
    for (const live of judged) await this.#saveOne(live);
  }

  async #saveOne(live: LiveEval): Promise<void> {
    const learner = this.#learnerOf(live.definition.name);
    const [name, judges] = [`risk ${live.definition.name}`, judgesOf(live)];
    // Start a new model if the judges have changed. Other judges fail other turns, which would look like an outbreak.
    const restore = (saved: Saved | undefined): Risk => new Risk(saved?.judges === judges ? saved : undefined);
    const lessons = learner.lessons.splice(0);
    learner.allowance = Math.min(learner.allowance + LESSONS.perSave, LESSONS.atOnce);
    if (lessons.length > 0) {
      await updateState<Saved>(this.#database, name, (saved) => {
        learner.risk = restore(saved);
        for (const teach of lessons) teach(learner.risk);
        return { ...learner.risk.save(), judges };
      });
    } else if (performance.now() - learner.readAt > REREAD_MS) {
      learner.risk = restore(await readState(this.#database, name));
    } else return;
    learner.readAt = performance.now();
  }

  async #takeOpinions(): Promise<void> {
    for (const { turnId, isBad, evalName } of await takeOpinions(this.#database)) {
      const turn = (await readTurns(this.#database, [turnId])).get(turnId)?.turn;
      if (!turn?.response) continue;
      for (const live of this.#evals.judged) {
        const { name, evaluation_level: level } = live.definition;
        const isOwn =
          evalName === undefined ? level === turn.level && !live.selector.rejection(turn) : evalName === name;
        if (!isOwn) continue;
        const features = this.#featuresOf(live, turn);
        this.#learnerOf(name).lessons.push((risk) => risk.learnOpinion(features, isBad));
      }
    }
  }

  #featuresOf(live: LiveEval, turn: Turn): Features {
    const verdicts = this.#checked.get(turn)?.find((results) => results[0]!.evalName === live.definition.name);
    try {
      return riskFeatures(turn, this.#signalsOf?.(turn, verdicts ?? live.scorer.start(turn).verdicts) ?? {});
    } catch (error) {
      warnOccasionally(
        'risk',
        { error: (error as Error).name },
        "A free evaluator failed, so a turn's risk is rougher",
      );
      return riskFeatures(turn, {});
    }
  }

  #learnerOf(evalName: string): Learner {
    let learner = this.#learners.get(evalName);
    if (!learner) {
      learner = {
        risk: new Risk(),
        steering: new Steering(),
        lessons: [],
        allowance: LESSONS.atOnce,
        readAt: -Infinity,
      };
      this.#learners.set(evalName, learner);
    }
    return learner;
  }
}
