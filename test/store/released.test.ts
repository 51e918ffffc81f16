import { test } from 'vitest';
import { expectWhole, releasedFolder } from './released-folder.ts';

test('a folder that 0.1.0 left at a kill opens whole, and its work is finished', () => expectWhole(releasedFolder()));
