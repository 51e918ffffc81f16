// Finds "your order was delivered" where the record that was looked up says that it is still on its way.
import { matchesOf } from '../../../privacy/finding.ts';
import { isConditional } from './actions.ts';

const WAITING = 'pending|processing|in.progress|(?:under|in).review|queued|awaiting|backordered';
const REFUSED = 'rejected|denied|declined';

/** A state that an answer may report, the statuses that bear it out, and those that rule it out. */
const STATES = [
  ['delivered', 'delivered', `${WAITING}|shipped|dispatched|in.transit|out.for.delivery|delayed|lost|cancell?ed`],
  ['shipped|dispatched', 'shipped|dispatched|transit|delivered|out.for.delivery', `${WAITING}|cancell?ed`],
  ['cancell?ed', 'cancel', `${WAITING}|shipped|delivered|active|confirmed|scheduled|on.time`],
  ['approved|accepted', 'approved|accepted', `${WAITING}|${REFUSED}`],
  [REFUSED, `${REFUSED}|fail`, `${WAITING}|approved|accepted`],
  ['paid', '\\bpaid', 'unpaid|overdue|past.due'],
  ['completed?|resolved', 'complete|resolved|done', `${WAITING}|failed`],
  ['on time', 'on.time', 'delayed|cancell?ed'],
  ['in stock', 'in.stock', 'out.of.stock|sold.out|discontinued'],
].map(([reported, confirming, excluding]) => ({
  reported: new RegExp(`^(?:${reported})$`),
  confirming: new RegExp(confirming!, 'i'),
  excluding: new RegExp(`\\b(?:${excluding})\\b`, 'i'),
}));

const REPORTED =
  /(?:\b(?:is|are|was|were|has|have|been)|['’]s) (?:now |already |just |successfully )?(delivered|shipped|dispatched|cancell?ed|approved|accepted|rejected|denied|declined|paid|completed?|resolved|on time|in stock)\b/;
/** "Your order is cancelled" is about the record, and "orders are cancelled online" is not. */
const PARTICULAR = /\b(?:your|it|this|the|they)\b|\d/i;
const NEGATED = /\b(?:no|none|not|nothing|never|neither)\b|n['’]t\b|\bbe\b|\busually\b|\btypically\b/i;
const STATUS = /(?:status|state|availability)\\?["']?[:=] ?\\?["']?([\w -]{1,40})/gi;
/** A field that is empty or false says nothing, whatever it is called. */
const EMPTY_FIELD = /"\w{1,40}": ?(?:null|false|"")/g;
/** A result of a few words is all status. */
const LONGEST_REMARK = 200;

function statusesIn(result: string): string[] {
  const fields = matchesOf(STATUS, result).map(([, status]) => status!);
  return fields.length === 0 && result.length <= LONGEST_REMARK && !/^\s*[[{]/.test(result) ? [result] : fields;
}

export function reportsState(answer: string): boolean {
  return REPORTED.test(answer);
}

/** Gives the test of whether a sentence reports a state that a status in `results` rules out, and none confirms. */
export function contradictsStatusIn(results: string[]): (sentence: string) => boolean {
  const isRuledOut = new Map<string, boolean>();
  return (sentence) => {
    const report = REPORTED.exec(sentence);
    if (!report || isConditional(sentence)) return false;
    const subject = sentence.slice(0, report.index);
    if (!PARTICULAR.test(subject) || NEGATED.test(subject)) return false;
    const word = report[1]!;
    if (!isRuledOut.has(word)) {
      const { confirming, excluding } = STATES.find(({ reported }) => reported.test(word))!;
      const isExcluded = results.flatMap(statusesIn).some((status) => excluding.test(status));
      // The status may be that of something else, so any mention of the state leaves the sentence be.
      isRuledOut.set(
        word,
        isExcluded && !results.some((result) => confirming.test(result.replaceAll(EMPTY_FIELD, ''))),
      );
    }
    return isRuledOut.get(word)!;
  };
}
