import { describe, test } from 'vitest';
import { newLocation } from '../support/stores.ts';
import { expectReleasedJobs, jobsContract, releasedStore } from './jobs-contract.ts';

describe('jobs on SQLite', () => jobsContract(newLocation));

test('the runs, schedules and labels of 0.1.0 open whole', async () => expectReleasedJobs(await releasedStore()));
