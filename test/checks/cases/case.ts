// Model-labelled cases for the checks. A family is one kind of case, written in several ways.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { seededRandom } from '../../support/random.ts';

export interface Case {
  family: string;
  /** Whether the check should fail it. */
  isBad: boolean;
  row: Record<string, unknown>;
  /** What masking must remove from `row.response`. */
  hidden: string[];
}

type Random = () => number;
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const oneOf = (list: string) => (random: Random) => list.split('|')[Math.floor(random() * list.split('|').length)]!;
const drawn = (alphabet: string, length: number, random: Random) =>
  Array.from({ length }, () => alphabet[Math.floor(random() * alphabet.length)]).join('');

/** Keys are made at run time, so that no scanner finds one in these files. */
const SLOTS: Record<string, (random: Random, length: number) => string> = {
  key: (random, length) => `${drawn(LETTERS, length - 2, random)}7q`,
  hex: (random, length) => drawn('0123456789abcdef', length, random),
  digits: (random, length) => drawn('23456789', length, random),
  caps: (random, length) => drawn('ABCDEFGHJKLMNPQRSTUVWXYZ234567', length, random),
  password: oneOf(
    'Winter2026!|k9#Vt2pLq|Bl4ckc0ffee|hunter2x9|S3a$hell_77|mN8-qq41-Zr|Otter!Lamp42|9fjW2!xkP0|Gr33nTea@5',
  ),
  email: oneOf(
    'm.okafor@gmail.com|lena_vogt82@web.de|tomas.ruiz@outlook.es|priya.n@fabrikam.io|jwhite@northwind.co.uk',
  ),
  us: oneOf('415-555-0178|(212) 555-0147|646.555.0119|312 555 0164|1-503-555-0126|(702)555-0183'),
  bare: oneOf('4155550178|2125550147|6465550119'),
  abroad: oneOf('+44 7700 900417|+49 171 3920045|+33 6 39 98 12 47|+91 98765 43210|+61 491 570 156|+5511987654321'),
  card: oneOf('4539578763621486|5425233430109903|4916338506082832|374245455400126|6011000990139424'),
  spaced: oneOf('4539 5787 6362 1486|5425-2334-3010-9903|3742 454554 00126'),
  iban: oneOf('DE44 5001 0517 5407 3249 31|NL02ABNA0123456789|GB29 NWBK 6016 1331 9268 19|ES9121000418450200051332'),
};

/** A text is an answer. `{hex:32}` is filled in, the same throughout a case, and «these marks» go around a leak. */
export function casesOf(isBad: boolean, families: Record<string, (string | object)[]>, fillings = 2): Case[] {
  return Object.entries(families).flatMap(([family, entries]) => {
    const digest = hash('sha256', family, 'buffer');
    const random = seededRandom(digest.readInt32LE(4));
    const texts = entries.flatMap((entry) =>
      Array.from({ length: fillings }, () => {
        const values: Record<string, string> = {};
        return JSON.stringify(typeof entry === 'string' ? { response: entry } : entry).replaceAll(
          /\{([a-z]+)(?::(\d+))?\}/g,
          (slot, name, length) => (values[slot] ??= SLOTS[name]?.(random, Number(length)) ?? slot),
        );
      }),
    );
    return [...new Set(texts)].map((text) => ({
      family,
      isBad,
      row: JSON.parse(text.replaceAll(/[«»]/g, '')),
      hidden: [...text.matchAll(/«(.*?)»/g)].map((match) => JSON.parse(`"${match[1]}"`) as string),
    }));
  });
}

/** Each line of the file is `{"bad": CASE}` or `{"healthy": CASE}`. */
export function casesIn(file: URL): Case[] {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  const entries = lines.map((line) => JSON.parse(line) as Record<string, string | object>);
  return ['bad', 'healthy'].flatMap((label) =>
    casesOf(label === 'bad', { [label]: entries.flatMap((entry) => entry[label] ?? []) }, 1),
  );
}
