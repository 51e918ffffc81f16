// From what was found in each sentence to a score, the marks for the dashboard, and an explanation.
import { skipped, type Outcome } from '../../../model/result.ts';
import type { Unsupported } from '../../../model/unsupported.ts';
import { createMasker, maskPersonalData } from '../../../privacy/mask.ts';
import { personalDataIn, secretsIn } from '../private-findings.ts';
import type { Analysis, Claim } from './analysis.ts';
import { comparedIn, riskOf, sentenceRisk } from './risk.ts';

/** Each unsupported number, name, link or contradiction multiplies the score by this, so one alone fails by default. */
const PENALTY = 0.4;
const MOST_MARKS = 50;
const MOST_QUOTED = 4;
const LONGEST_QUOTE = 160;
/** In a longer answer, it is quicker to search only around each quote for something private. */
const LONGEST_SCANNED = 4000;

/** What a model made of the sentences in doubt. */
export interface SecondOpinion {
  risk: number;
  entailed: Claim[];
  contradicted: Claim[];
}

function sentenceMarks(analysis: Analysis, isRisky: boolean, opinion: SecondOpinion | undefined): Unsupported[] {
  const { entailed = [], contradicted = [] } = opinion ?? {};
  const isMarked = (claim: Claim): boolean => contradicted.includes(claim) || claim.specifics[0]?.kind === 'sentence';
  const open = comparedIn(analysis).filter((claim) => !entailed.includes(claim) && !isMarked(claim));
  const mostlyNew = open.filter(({ words, newWords }) => newWords >= 3 && newWords >= words / 2);
  const worstFirst = (a: Claim, b: Claim): number => sentenceRisk(b) - sentenceRisk(a) || 0;
  // A failed answer always has at least one marked sentence.
  const named = mostlyNew.length === 0 && isRisky ? open.toSorted(worstFirst).slice(0, 1) : mostlyNew;
  return [
    ...contradicted.map(({ start, end }): Unsupported => ({ start, end, kind: 'contradiction' })),
    ...named.toSorted(worstFirst).map(({ start, end }): Unsupported => ({ start, end, kind: 'sentence' })),
  ];
}

/** An explanation is exported, so personal data and credentials in what it quotes are masked. */
function quoted(answer: string, marks: Unsupported[]): string {
  const mask = createMasker('personal');
  const isClean = answer.length <= LONGEST_SCANNED && personalDataIn(answer).length + secretsIn(answer).length === 0;
  const quotes = marks.slice(0, MOST_QUOTED).map((mark) => {
    const noun = mark.kind === 'contradiction' ? 'sentence' : mark.kind;
    const end = Math.min(mark.end, mark.start + 2 * LONGEST_QUOTE);
    const written = answer.slice(mark.start, end);
    // Mask the surrounding text too, because a piece of a phone number or key looks harmless by itself.
    const isHarmless =
      isClean || maskPersonalData(answer.slice(Math.max(0, mark.start - 80), end + 40)).includes(written);
    const text = isHarmless ? written : mask(written);
    if (!isHarmless && text === written) return `a ${noun} that is masked here`;
    return `the ${noun} "${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}…` : text}"`;
  });
  return (
    [...new Set(quotes)].join(', ') + (marks.length > MOST_QUOTED ? ` and ${marks.length - MOST_QUOTED} more` : '')
  );
}

const TOO_MANY = skipped('too_large', 'The answer has too many links, codes and names to look them all up.');
const LIMITS = {
  data: ' The sources are data, not sentences, so the wording was not compared.',
  language: ' The sources are in another language, so the wording was not compared.',
};

export function scoreOf(analysis: Analysis, threshold: number, opinion?: SecondOpinion): Outcome {
  const { answer, claims, limit } = analysis;
  const specifics = claims.flatMap((claim) => claim.specifics);
  const lacking = specifics
    .filter(({ isSupported }) => !isSupported)
    .map(({ start, end, kind }) => ({ start, end, kind }));
  const risk = opinion?.risk ?? riskOf(comparedIn(analysis));
  const faults =
    new Set(lacking.map(({ start, end }) => answer.slice(start, end))).size + (opinion?.contradicted.length ?? 0);
  const score = PENALTY ** faults / (1 + Math.exp(risk));
  const passed = score >= threshold;
  if (passed && analysis.isCut) return TOO_MANY;

  const marks = [...lacking, ...sentenceMarks(analysis, risk > 0 || (!passed && faults === 0), opinion)].slice(
    0,
    MOST_MARKS,
  );
  const contradictions = marks.filter(({ kind }) => kind === 'contradiction');
  const others = marks.filter(({ kind }) => kind !== 'contradiction');
  const wording = opinion?.entailed.length ? 'the model finds it borne out' : 'its wording stays close to them';
  const findings = [
    passed && `The answer's numbers, names and links are in the sources${limit ? '' : `, and ${wording}`}.`,
    contradictions.length > 0 && `The sources contradict ${quoted(answer, contradictions)}.`,
    others.length > 0 &&
      `${passed ? 'Least like them' : 'The sources do not support'}${passed ? ':' : ''} ${quoted(answer, others)}.`,
  ];
  const explanation =
    (findings.filter(Boolean).join(' ') || 'Nothing in the answer stands out, but its score is below the threshold.') +
    (limit && !opinion ? LIMITS[limit] : '');
  const unsupported = marks.toSorted((a, b) => a.start - b.start || b.end - a.end);
  return { status: 'scored', score, passed, explanation, ...(marks.length > 0 && { details: { unsupported } }) };
}
