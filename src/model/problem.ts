/** Something that keeps the sidecar from scoring or exporting right now. It is gone as soon as its cause is. */
export interface Problem {
  kind: 'judge' | 'budget' | 'exporter' | 'store' | 'schedule';
  /** Its key in the config, such as `judge`, `judge.budget.tokens_per_day` or `exporters.otlp`. */
  subject: string;
  cause: string;
  /** The cause and the fix, in Turnmark's own words. */
  message: string;
  since: number;
}
