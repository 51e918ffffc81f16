import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

const hex = (text: string) => Buffer.from(text, 'hex');

function der(tag: number, ...parts: (Buffer | string)[]) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);

/** A new self-signed certificate for 127.0.0.1 and `names`, with its key, in PEM. Node has no call that makes one. */
export function selfSigned(...names: string[]) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(der(6, hex('2a8648ce3d040302')));
  const subject = sequence(der(0x31, sequence(der(6, hex('550403')), der(12, 'Turnmark tests'))));
  const alternativeNames = sequence(der(0x87, hex('7f000001')), ...names.map((name) => der(0x82, name)));
  const signed = sequence(
    der(0xa0, der(2, hex('02'))),
    der(2, hex('01')),
    ecdsaWithSha256,
    subject,
    sequence(der(0x17, '200101000000Z'), der(0x18, '20991231000000Z')),
    subject,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(sequence(der(6, hex('551d11')), der(4, alternativeNames)))),
  );
  const certificate = sequence(signed, ecdsaWithSha256, der(3, hex('00'), sign('sha256', signed, privateKey)));
  return {
    cert: new X509Certificate(certificate).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string,
  };
}
