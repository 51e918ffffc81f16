import { z } from 'zod';
import { numeric } from '../config/scalars.ts';

export const share = numeric(z.number().min(0).max(1));
/** YAML and JSON read `42` as a number, even where a text was meant. */
export const text = z.union([z.string(), z.number().transform(String)]);
