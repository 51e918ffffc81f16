import { textBefore } from './finding.ts';

const LOOK_ALIKES =
  /[\u00a0\u2007\u2009\u202f\u2010-\u2013\u2212\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff08\uff09\uff0b\uff0d\uff10-\uff19]/g;

function plainCharacter(character: string): string {
  const code = character.charCodeAt(0);
  if (code > 0xff00) return String.fromCharCode(code - 0xfee0);
  if (code >= 0x660 && code <= 0x6f9) return String(code & 0xf);
  if (code >= 0x966 && code <= 0x96f) return String(code - 0x966);
  return /\s/.test(character) ? ' ' : '-';
}

/** Other scripts' digits and typographic spaces and hyphens as ASCII. Every character keeps its position. */
export function withPlainDigits(text: string): string {
  return text.replace(LOOK_ALIKES, plainCharacter);
}

export function digitsOf(text: string): string {
  return text.replaceAll(/\D/g, '');
}

/** Whether the text from `start` to `end` is only a piece of an id, a path, a decimal or an amount. */
export function isPartOfSomethingElse(text: string, start: number, end: number): boolean {
  return (
    /(?:\b[A-Z]{2}\d\d [A-Z]{4} |\w(?<!\\[nrt])|[A-Za-z\d](?<!wa\.me)[-/]|\d[.:]|(?<![\d/-])\d{1,3},|[#$€£¥₹]|[$€£¥₹] )$/.test(
      textBefore(text, start, 10),
    ) ||
    /^(?:[A-Za-wyz\d_%]|x\D|-(?!ex[pt])[A-Za-z\d]|[.:]\d|,\d\d(?![\d,/|-])| ?[€£¥₹]| (?:USD|EUR|GBP|km|kg|bytes|[mnµ]s|rows|units|users|times)\b)/.test(
      text.slice(end, end + 7),
    )
  );
}

const REFERENCE_LABEL =
  /(?:\b(?:order|invoice|tracking|ticket|case|ref|reference|confirmation|booking|reservation|serial|part|lot|batch|rma|item|model|policy|member(?:ship)?|claim|account|transaction|shipment|parcel|build|version|sku|isbn|imei|ean|upc|npi|id|code|timestamp)s?|_id|(?:bestell|auftrags|rechnungs|sendungs|kunden|order|factuur|klant|bestel)(?:nummer|nr)|commande|pedido|factura|facture)(?:\W{1,4}(?:number|no|nr|is|was|ist|lautet))*\W{0,6}$/i;

/** Whether the words before `start` call the number an order, an invoice or the like. */
export function isLabelledAsReference(text: string, start: number): boolean {
  const before = textBefore(text, start, 40);
  return REFERENCE_LABEL.test(before) && !/[a-z]{4}[.?!,;]\s+$|\n\s*$/i.test(before);
}
