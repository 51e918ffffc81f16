import { z } from 'zod';
import { configSchema } from '../../src/config/schema.ts';

export function generate(): Record<string, string> {
  const schema = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  return { 'config/turnmark.schema.json': `${JSON.stringify(schema, null, 2)}\n` };
}
