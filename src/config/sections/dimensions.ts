import { z } from 'zod';

const MAX_DIMENSIONS = 16;
/** Application Insights cuts a longer property name. */
const MAX_KEY_LENGTH = 150;
/** Results already have these keys, with another meaning. */
const RESULT_KEY = /^(turnmark\.|gen_ai\.evaluat|microsoft\.custom_event\.|(event\.name|error\.type|__proto__)$)/;
const MESSAGE_KEY =
  /^gen_ai\.((input|output)\.messages|system_instructions|tool\.(definitions|call\.(arguments|result)))$/;

const dimensionKey = z
  .string()
  .min(1)
  .max(MAX_KEY_LENGTH)
  .refine(
    (key) => !RESULT_KEY.test(key),
    'is an attribute that Turnmark writes on results, so it cannot be a dimension',
  )
  .refine((key) => !MESSAGE_KEY.test(key), 'holds message text, so it cannot be a dimension');

export const dimensionsSchema = z
  .array(dimensionKey)
  .max(MAX_DIMENSIONS, `can name at most ${MAX_DIMENSIONS} attributes`)
  .refine((keys) => new Set(keys).size === keys.length, 'names an attribute twice');
