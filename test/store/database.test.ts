import { describe } from 'vitest';
import { newLocation } from '../support/stores.ts';
import { databaseContract } from './database-contract.ts';

describe('SQLite on the calling thread', () => databaseContract(newLocation));
describe('SQLite on its own thread', () => databaseContract(newLocation, true));
