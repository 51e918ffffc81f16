import type { CodeEvaluator } from '../definition.ts';
import { claimsSupported } from './claims/index.ts';
import { contextOverlap } from './context-overlap.ts';
import { piiLeak, secretLeak } from './leaks.ts';
import { refusal } from './refusal.ts';
import { responseFinished } from './response-finished.ts';
import { toolCallValid } from './tool-call-valid.ts';
import { toolError } from './tool-error.ts';
import { toolLoop } from './tool-loop.ts';
import { userFrustration } from './user-frustration.ts';

export const CHECKS: CodeEvaluator[] = [
  responseFinished,
  piiLeak,
  secretLeak,
  toolCallValid,
  toolLoop,
  toolError,
  claimsSupported,
  refusal,
  userFrustration,
  contextOverlap,
];
