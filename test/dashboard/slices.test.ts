import { newLocation } from '../support/stores.ts';
import { slicesContract } from './slices-contract.ts';

slicesContract(newLocation);
