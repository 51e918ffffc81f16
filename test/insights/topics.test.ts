import { expect, test } from 'vitest';
import { plainWords } from '../../src/evaluate/metrics/words.ts';
import { languageOf } from '../../src/model/language.ts';
import { classifierOf, fitTopics, NO_TOPICS, WORDS } from '../../src/insights/topics/model.ts';
import { isFollowUp, termsOf } from '../../src/insights/topics/terms.ts';

const PARCEL = ['Where is my parcel 1234?', 'My parcel has not arrived', 'Can you track the parcel?'];
const PASSWORD = ['I forgot my password', 'How do I reset the password?', 'Password reset link is broken'];
const INVOICE = ['Please send my invoice', 'The invoice shows a wrong address', 'I need an invoice copy'];
const REFUND_JA = ['返金はいつですか', '返金をお願いします', '注文の返金について教えてください'];

const subjectOf = (text: string) => ({ terms: termsOf(text) });
const traffic = (texts: string[], times: number, asker?: string) =>
  Array.from({ length: times * texts.length }, (_, index) => {
    const conversation = `${texts[0]} ${index}`;
    return { ...subjectOf(texts[index % texts.length]), conversation, asker: asker ?? conversation, topic: null };
  });
const nameFor = (model, text: string) =>
  model.topics.find(({ id }) => id === classifierOf(model)(subjectOf(text)))?.name;

test('questions are grouped under names made of their own words, in any script', () => {
  const model = fitTopics(
    NO_TOPICS,
    [PARCEL, PASSWORD, REFUND_JA].flatMap((texts) => traffic(texts, 6)),
    WORDS,
  );
  expect(nameFor(model, 'parcel still missing')).toContain('parcel');
  expect(nameFor(model, 'new password please')).toContain('password');
  expect(nameFor(model, '返金してください')).toContain('返金');
  expect(nameFor(model, 'Do you sell kayaks?')).toBeUndefined();
});

test('a topic keeps its id when others arrive, and while it is absent', () => {
  const first = fitTopics(NO_TOPICS, [...traffic(PARCEL, 6), ...traffic(PASSWORD, 6)], WORDS);
  const second = fitTopics(first, [...traffic(INVOICE, 20), ...traffic(PASSWORD, 6)], WORDS);
  const idsBy = (model) => [...PARCEL, ...PASSWORD].map((text) => classifierOf(model)(subjectOf(text)));
  expect(idsBy(first)).not.toContain(null);
  expect(idsBy(second)).toEqual(idsBy(first));
  expect(classifierOf(second)(subjectOf(INVOICE[0]))).toBeGreaterThan(first.lastId);
});

test('many unrelated subjects with few wordings each get their own topic', () => {
  const subjects = 'kayak ferry cabin bicycle wheelchair breakfast luggage parking voucher timetable'.split(' ');
  const model = fitTopics(
    NO_TOPICS,
    subjects.flatMap((subject) => traffic([`What about the ${subject}?`], 8)),
    WORDS,
  );
  expect(model.topics.map(({ name }) => name).toSorted()).toEqual(subjects.toSorted());
});

test("neither a name nor the model holds one user's words, an address or a number", () => {
  const oneUser = traffic(['Quillfeather divorce papers'], 30, 'user-1');
  const manyUsers = traffic(['Write to help@zebra.example about parcel AB12345'], 30);
  const model = fitTopics(NO_TOPICS, [...oneUser, ...manyUsers], WORDS);
  expect(model.topics.map(({ name }) => name).toSorted()).toEqual([
    expect.stringMatching(/^topic \d$/),
    'write parcel',
  ]);
  expect(JSON.stringify(model)).not.toMatch(/quill|divorce|zebra|ab12/i);
});

test.each([
  ['Where is my order?', 'en'],
  ['Waar is mijn bestelling?', 'nl'],
  ['Wo ist meine Bestellung?', 'de'],
  ['Où est ma commande ?', 'fr'],
  ['¿Dónde está mi pedido?', 'es'],
  ['注文はどこですか', 'ja'],
  ['我的订单在哪里', 'zh'],
  ['Где мой заказ?', 'ru'],
  ['4471', null],
  ['50 dollars per passenger', null],
])('the language of "%s" is %s', (text, language) => {
  expect(languageOf(plainWords(text))).toBe(language);
});

test.each([
  ['Sure, that would be really great, thank you so much!', true],
  ['Yes, go ahead and put it on the Visa.', true],
  ['My customer number is 88213.', true],
  ['Ja, graag met de creditcard betalen.', true],
  ['I understand, and I appreciate your help.', true],
  ['Thanks. Can you also change my delivery address?', false],
  ['No, I want a refund instead.', false],
  ['My parcel 88213 never arrived.', false],
])('"%s" is only a follow-up: %s', (text, expected) => {
  expect(isFollowUp(text)).toBe(expected);
});

test('courtesies make no topic and no name', () => {
  const polite = PARCEL.map((text) => `${text} I really appreciate your help.`);
  const model = fitTopics(NO_TOPICS, [...traffic(polite, 6), ...traffic(PASSWORD, 6)], WORDS);
  expect(model.topics.map(({ name }) => name).join(' ')).not.toMatch(/really|appreciate|help/);
  expect(nameFor(model, 'parcel missing')).toContain('parcel');
});
