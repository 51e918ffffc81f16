import { createHash, generateKeyPairSync } from 'node:crypto';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createMasker, maskPersonalData, maskSecrets } from '../../src/privacy/mask.ts';

/** Made at run time, so that no scanner finds a key in this file. */
const random = (length: number) =>
  createHash('shake256', { outputLength: 200 })
    .update(String(length))
    .digest('base64')
    .replaceAll(/\W/g, '')
    .slice(0, length);
const hex = (length: number) => createHash('sha512').update('seed').digest('hex').slice(0, length);

describe('personal data', () => {
  test.each([
    ['Write to «anna.de-vries+bills@mail.contoso.nl».', 'EMAIL'],
    ["'«sean.o'brien@example.com»'", 'EMAIL'],
    ['[mail](mailto:«jürgen@müller.de»)', 'EMAIL'],
    ['请发邮件到«li.wei@contoso.cn»谢谢', 'EMAIL'],
    ['{"text":"Mail:\\n«ann@contoso.com»"}', 'EMAIL'],
    ['https://contoso.com?email=«ann@contoso.com»', 'EMAIL'],
    ['https://contoso.com/users?q=«jos%C3%A9%40contoso.com»', 'EMAIL'],
    ['https://contoso.com/users?q=%27«anna.o%27brien%40contoso.com»%27', 'EMAIL'],
    ['https://contoso.com/users?q=from%3A«ann%2Bbills%40contoso.com»&page=2', 'EMAIL'],
    ['https://contoso.com/sms?to=«%2B14155550132»&page=2', 'PHONE'],
    ['Her line is «+31 6 12345678».', 'PHONE'],
    ['«+14155550132»', 'PHONE'],
    ['GET /users/«+14155550132»/orders', 'PHONE'],
    ['GET /users/«%2B14155550132»', 'PHONE'],
    ['sms_«+14155550132»-20250104', 'PHONE'],
    ['«+31612345678»_voicemail.wav', 'PHONE'],
    ['«ann@contoso.com»_20250104.pdf', 'EMAIL'],
    ['«+1-555-123-4567»', 'PHONE'],
    ['«+1 (415) 555-0132» ext. 4', 'PHONE'],
    ['«+44 (0)20 7946 0958»', 'PHONE'],
    ['«+44 7700 900123»', 'PHONE'],
    ['«0049 30 901820»', 'PHONE'],
    ['«(415) 555-0132»', 'PHONE'],
    ['Sam («415-555-0132») knows.', 'PHONE'],
    ['«415.555.0132»', 'PHONE'],
    ['«415‑555‑0132»', 'PHONE'],
    ['«1-800-555-0199» (24 hours)', 'PHONE'],
    ['CA 94105 «415-555-0132»', 'PHONE'],
    ['Thanks for your order. «415-555-0132» is his.', 'PHONE'],
    ['Use «06-12345678».', 'PHONE'],
    ['Use «020 7946 0958».', 'PHONE'],
    ['Use «01 23 45 67 89».', 'PHONE'],
    ['Call her on «4155550132».', 'PHONE'],
    ['The phone number on that order is «415-555-0132»', 'PHONE'],
    ['«4532015112830366»,12/27,123', 'CARD'],
    ['7:«4532015112830366»:12:27:123', 'CARD'],
    ['{"phone_number": "«4155550132»"}', 'PHONE'],
    ['Telefonnummer: «030/901820»', 'PHONE'],
    ['电话：«１３８００１３８０００»', 'PHONE'],
    ['«4111 1111 1111 1111» 12/29', 'CARD'],
    ['«5555-5555-5555-4444»', 'CARD'],
    ['Paid with «4242424242424242».', 'CARD'],
    ['«3782 822463 10005»', 'CARD'],
    ['The card on the account is «4242424242424242».', 'CARD'],
    ['Pay «NL91 ABNA 0417 1643 00» BY FRIDAY', 'IBAN'],
    ['IBAN:«DE89370400440532013000».', 'IBAN'],
    ['«gb82 west 1234 5698 7654 32»', 'IBAN'],
    ['«FR14 2004 1010 0505 0001 3M02 606»', 'IBAN'],
  ])('%s', (marked, kind) => {
    expect(maskPersonalData(marked.replaceAll(/[«»]/g, ''))).toBe(marked.replace(/«.*»/, `[${kind}_1]`));
  });

  test.each([
    'Your order 4155550132 has shipped, as has order number 415-555-0132 and #2025550143.',
    'Order 112-4839201-5567234, invoice INV-2027-000123, ref. 020 7946 0958.',
    'Order ID: 4242424242424242',
    'Tracking: 9400 4111 1111 1111 1111 22, or 1Z999AA10123456784.',
    'Call us between 2027-01-02 and 03.04.2027, or call on 01/02/2027 10:30.',
    'Phone support runs 09.00-17.00, and the hotline 0900-1700.',
    'It costs $1,234,567.89, €1.234.567,89 or 12 345 678 kr, up +1 250 000 and +12345678.90.',
    'The function call returned 1234567890. Mobile revenue was 1 250 000 000.',
    'Run ssh deploy@server.example.com, then y = x@self.weight',
    'Counts were 250 300 1200 and 100 200 3000.',
    'Version 10.0.19045.3803 at 192.168.100.200, built 1735804992123.',
    'At +37.7749295, -122.4194155; pi is 3.4111111111111111.',
    '550e8400-e29b-41d4-a716-446655440000 and 00000000-0000-4111-1111-111111111111',
    `commit ${hex(40)}, sha256:${hex(64)}`,
    'ISBN 978-0-306-40615-7 and 0-306-40615-2, ZIP 02134-1234, 2019-2023.',
    'Ends in **** 1111; 4111 1111 1111 1112 and NL91 ABNA 0417 1643 01 are mistyped.',
    'npm i react@18.2.0 @types/node, logo@2x.png, git@github.com:a/b.git, @anna, your.name@example.com',
    'https://contoso.com/p/415-555-0132 and 2027-01-02T10:00:00+01:00',
  ])('leaves alone: %s', (text) => expect(maskPersonalData(text)).toBe(text));

  test('one value keeps one placeholder, however it is written and across texts', () => {
    const mask = createMasker('personal');
    expect(mask('+31 6 1234 5678, Ann@Contoso.com, bo@contoso.com')).toBe('[PHONE_1], [EMAIL_1], [EMAIL_2]');
    expect(mask('bo@contoso.com or 06-12345678 or 06-87654321')).toBe('[EMAIL_2] or [PHONE_1] or [PHONE_2]');
  });

  test('lists of numbers are all masked', () => {
    expect(maskPersonalData('415-555-0132 415-555-0133, 415-555-0134,415-555-0135 / 415-555-0136')).toBe(
      '[PHONE_1] [PHONE_2], [PHONE_3],[PHONE_4] / [PHONE_5]',
    );
    expect(maskPersonalData('1,Ann,+14155550132,4111111111111111,12,2029')).toBe('1,Ann,[PHONE_1],[CARD_1],12,2029');
  });

  test('a long list is masked to its end, and a number keeps its placeholder there', () => {
    const abroad = ['+1 415 555 0132', '+44 (0)20 7946 0958', '+353 85 012 3456'];
    const list = Array.from({ length: 1000 }, (_, index) => `+31 6 ${12_340_000 + index}`);
    const masked = maskPersonalData([...abroad, ...list, ...abroad, '+1 250 000 000'].join(', ')).split(', ');
    expect(masked.slice(-5)).toEqual(['[PHONE_1003]', '[PHONE_1]', '[PHONE_2]', '[PHONE_3]', '+1 250 000 000']);
  });

  test('UUIDs and hashes never match', () => {
    const digest = fc.string().map((text) => createHash('sha256').update(text).digest('hex'));
    fc.assert(
      fc.property(fc.oneof(fc.uuid(), digest), (id) => maskPersonalData(`See ${id} now`) === `See ${id} now`),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('secrets', () => {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString().trim();
  const part = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64url');

  test.each([
    ['OpenAI', `Use «sk-proj-${random(48)}».`, 'API_KEY'],
    ['Anthropic', `{"a":"x\\n«sk-ant-api03-${random(80)}»"}`, 'API_KEY'],
    ['AWS id', `«AKIA${random(16).toUpperCase()}»`, 'API_KEY'],
    ['AWS secret', `aws_secret_access_key = «${random(20)}/${random(19)}»`, 'API_KEY'],
    ['Google', `?key=«AIza${random(35)}»&q=1`, 'API_KEY'],
    ['Stripe', `«sk_live_${random(24)}»`, 'API_KEY'],
    ['Azure', `api-key: «${hex(32)}»`, 'API_KEY'],
    ['in prose', `The **API key** is \`«${random(32)}»\`.`, 'API_KEY'],
    ['environment', `AZURE_OPENAI_KEY="«${hex(32)}»"`, 'API_KEY'],
    ['GitHub', `«ghp_${random(36)}»`, 'TOKEN'],
    ['Slack', `«xoxb-2048-4096-${random(24)}»`, 'TOKEN'],
    ['JWT', `«${part({ alg: 'HS256' })}.${part({ sub: 'u1' })}.${random(43)}»`, 'TOKEN'],
    ['bearer', `Authorization: Bearer «${random(40)}»`, 'TOKEN'],
    ['SAS', `https://a.blob.core.windows.net/c?sv=2024&sig=«${random(43)}%3D»`, 'TOKEN'],
    ['PEM', `Here:\n«${pem}»\nKeep it.`, 'PRIVATE_KEY'],
    ['PEM in JSON', `"«${pem.replaceAll('\n', '\\n')}»"`, 'PRIVATE_KEY'],
    ['PEM cut off', `«${pem.slice(0, 70)}»`, 'PRIVATE_KEY'],
    ['URL', 'postgres://app:«tr0ub@dor»@db.internal:5432/shop', 'CONNECTION_STRING'],
    [
      'storage',
      `DefaultEndpointsProtocol=https;AccountName=a;AccountKey=«${random(86)}==»;EndpointSuffix=x`,
      'CONNECTION_STRING',
    ],
    ['SQL', 'Server=db;User Id=sa;Password=«horsebattery»;', 'CONNECTION_STRING'],
    [
      'Application Insights',
      'InstrumentationKey=«3f2b8c1e-7a4d-4e9b-b6c5-d1e2f3a4b5c6»;IngestionEndpoint=https://a/',
      'CONNECTION_STRING',
    ],
    ['password further on', 'The password for the admin account is «Tr0ub4dor&3»', 'PASSWORD'],
    ['whose password', 'The password to the file is «summer-rain-42»', 'PASSWORD'],
    ['plain words', 'DB_PASS=«correcthorse»', 'PASSWORD'],
    ['short name', 'DB_PASS=«Tr0ub4dor&3»', 'PASSWORD'],
    ['curl', 'curl -u admin:«Tr0ub4dor&3» https://contoso.com', 'PASSWORD'],
    ['nested', '{"password":{"value":"«Tr0ub4dor&3»"}}', 'PASSWORD'],
    ['password', 'The admin password is «Tr0ub4dor&3».', 'PASSWORD'],
  ])('%s', (_name, marked, kind) => {
    expect(maskSecrets(marked.replaceAll(/[«»]/g, ''))).toBe(marked.replace(/«.*»/s, `[${kind}_1]`));
  });

  test.each([
    `Set OPENAI_API_KEY=sk-your-api-key-goes-here-123 or sk-${'x'.repeat(40)} or sk-proj-...`,
    'AKIAIOSFODNN7EXAMPLE and ghp_000000000000000000000000000000000000',
    'api_key = os.environ["API_KEY"]; token = credentials.get_access_token_v2(); secret: ${{ secrets.DEPLOY_KEY_2 }}',
    'api_key: YOUR_API_KEY_HERE_12345, Authorization: Bearer <token>, Bearer YOUR_ACCESS_TOKEN_1',
    'postgres://user:password@localhost/db, redis://:${REDIS_PASSWORD}@cache, https://contoso.com:8443/@anna',
    'Server=db;User Id=sa;Password=<password>; or Password={your_password};',
    'connect(host=host, user=user, password=db_password)',
    'Your password is incorrect. A password is 12-character minimum; the password is SHA-256 hashed. Password: required',
    '-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----',
    `"next_page_token": "${random(30)}", public key: ${random(40)}, pk_live_${random(24)}, CACHE_KEY=${hex(32)}`,
    'Use sk-learn-compatible-estimators-v2 for task-management-dashboard-2027.',
    'The secret is well-documented-in-chapter-12, and the token is internationalization.',
    "def login(user='', passwd='', acct=''):\n  return password\n\n@property",
    'secret: production-database-credentials-v2',
  ])('leaves alone: %s', (text) => expect(maskSecrets(text)).toBe(text));

  test('personal data is left to the other mask', () => expect(maskSecrets('ann@contoso.com')).toBe('ann@contoso.com'));
});

// At this length a quadratic pattern would run for minutes, far past the test's time limit.
test.each([
  'a',
  '1',
  '1 ',
  '1-',
  'a@',
  '@a.',
  'sk-',
  '-eyJ',
  'eyJa.',
  'token=',
  'pwd:',
  '://a:',
  'NL91 ',
  '(1',
  'Bearer ',
  'password ',
  'a,key\n',
  'curl ',
  'phone 4155550132,',
  'ssh a@b.cc ',
  '-----BEGIN PRIVATE KEY-----',
])('half a megabyte of %j is masked without a stall', (piece) =>
  expect(
    maskPersonalData(`${piece.repeat(500_000 / piece.length)} and ann@contoso.com`).endsWith(' and [EMAIL_1]'),
  ).toBe(true),
);
