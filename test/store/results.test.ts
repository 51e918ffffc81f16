import { newLocation } from '../support/stores.ts';
import { resultsContract } from './results-contract.ts';

resultsContract(newLocation);
