import { messageType } from '../otlp/schema.ts';
import { REFUSALS, RETRY_AFTER_SECONDS, type Refusal } from './refusal.ts';

/** A refusal as a `google.rpc.Status`, which is OTLP's error body on both transports. */
export function encodeStatus({ reason, message }: Refusal): Buffer {
  const retryInfo = {
    typeUrl: 'type.googleapis.com/google.rpc.RetryInfo',
    value: messageType('RetryInfo')
      .encode({ retryDelay: { seconds: RETRY_AFTER_SECONDS } })
      .finish(),
  };
  const status = { code: REFUSALS[reason].code, message, details: reason === 'unavailable' ? [retryInfo] : [] };
  return Buffer.from(messageType('RpcStatus').encode(status).finish());
}
