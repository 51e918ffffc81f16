// Words do most of the work, but cannot see a contradiction or a paraphrase. A model can, at a hundred times the cost,
// so it reads only the sentences that could change the verdict. `node bench/free/claims.ts` measures the figures here.
import type { Entailment } from '../../../local-models/host.ts';
import { LONGEST_ON_DATA, type Analysis, type Claim } from './analysis.ts';
import { premisesFor } from './premises.ts';
import { novelty, wordRisk, type SecondOpinion } from './score.ts';

/** The risks by words between which a long answer is in doubt. */
const DOUBT = { from: -1.7, to: 0.3, sentences: 2 };
/** In an answer of so few words, one wrong word is the whole fault and hardly moves the risk. */
const SHORT = { words: 30, sentences: 3 };
/** The model often sees a contradiction where there is none, so only a short sentence of a short answer fails by one. */
const CONTRADICTION = { chance: 0.9, words: 9 };
/** How the log odds move: by how far the sentences are less entailed than is usual, and by the worst contradiction. */
const WEIGHTS = { unentailed: 1, usual: 0.8, contradicted: 1 };
const RISK_IF_ALL_ENTAILED = -1.5;
/** In a larger record, some field that shares a word with the sentence nearly always seems to contradict it. */
const LONGEST_RECORD = 600;
const LONGEST_SENTENCE = 600;

const NEGATION = /\b(?:not|no|never|cannot|without|non)\b|n['’]t\b/i;
const DURATION = /\b(?:an?|one|two|three|first|\d+)[ -](hour|day|week|month|year)/;
/** The model would look for these in the premise too. */
const CITATION = /^(?:based on|according to) [^,]{0,40}, |\(?passages? \d\)?:?|\[\d{1,3}\]|\*/gi;

const textOf = ({ answer }: Analysis, { start, end }: Claim): string =>
  answer.slice(start, end).replaceAll(CITATION, '');

function isShort({ claims }: Analysis): boolean {
  return claims.reduce((sum, { isStatement, words }) => sum + (isStatement ? words : 0), 0) <= SHORT.words;
}

/** The model takes "one year" to contradict "12 months", 5:00 PM to contradict 17:00, and some sentences themselves. */
function canContradict(claim: Claim, text: string, premise: string): boolean {
  const unit = DURATION.exec(text)?.[1];
  if (claim.words > CONTRADICTION.words || (unit && !premise.includes(unit)) || /\d:\d\d/.test(text)) return false;
  return claim.newWords > 0 || NEGATION.test(premise) !== NEGATION.test(text);
}

/** Empty where the words settle it. The model reads English only. */
export function sentencesInDoubt(analysis: Analysis): Claim[] {
  const { claims, documents, language, limit } = analysis;
  if (limit === 'language' || (language ?? 'en') !== 'en') return [];
  if (limit && analysis.answer.length > LONGEST_ON_DATA) return [];
  if (limit && documents.reduce((sum, { length }) => sum + length, 0) > LONGEST_RECORD) return [];
  if (claims.some(({ specifics }) => specifics.some(({ isSupported }) => !isSupported))) return [];
  const statements = claims.filter(({ isStatement, start, end }) => isStatement && end - start <= LONGEST_SENTENCE);
  const risk = wordRisk(analysis);
  if (!isShort(analysis) && (limit || risk <= DOUBT.from || risk >= DOUBT.to)) return [];
  return statements
    .toSorted((a, b) => novelty(b) - novelty(a))
    .slice(0, (isShort(analysis) ? SHORT : DOUBT).sentences)
    .filter((claim) => !limit || claim.words <= CONTRADICTION.words)
    .filter((claim) => !documents.some((document) => document.includes(textOf(analysis, claim).replace(/[.!]$/, ''))));
}

export async function secondOpinion(
  analysis: Analysis,
  doubted: Claim[],
  entail: (pairs: [premise: string, claim: string][]) => Promise<Entailment[]>,
): Promise<SecondOpinion> {
  const texts = doubted.map((claim) => textOf(analysis, claim));
  const premises = premisesFor(texts, analysis.documents);
  const pairs = premises.flatMap((premise, index): [string, string][] => (premise ? [[premise, texts[index]!]] : []));
  const verdicts = pairs.length > 0 ? await entail(pairs) : [];
  const opinion: SecondOpinion = { risk: wordRisk(analysis), entailed: [], contradicted: [] };
  let [unentailed, worst] = [0, 0];
  for (const [index, claim] of doubted.entries()) {
    const [premise, text] = [premises[index]!, texts[index]!];
    const { entailed, contradicted } = premise === '' ? { entailed: 0, contradicted: 0 } : verdicts.shift()!;
    unentailed += (1 - entailed) / doubted.length;
    worst = Math.max(worst, contradicted);
    const isSure = isShort(analysis) && contradicted >= CONTRADICTION.chance;
    if (entailed >= 0.5) opinion.entailed.push(claim);
    else if (isSure && canContradict(claim, text, premise)) opinion.contradicted.push(claim);
  }
  // The model fails to recognise many a paraphrase, so its mere doubt is not held against a short answer.
  if (!isShort(analysis))
    opinion.risk += WEIGHTS.unentailed * (unentailed - WEIGHTS.usual) + WEIGHTS.contradicted * worst;
  else if (
    analysis.claims.every((claim) => !claim.isStatement || claim.newWords === 0 || opinion.entailed.includes(claim))
  )
    opinion.risk = Math.min(opinion.risk, RISK_IF_ALL_ENTAILED);
  return opinion;
}
