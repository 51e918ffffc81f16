export { reasonText } from '../model/reasons.ts';
