import { followGuideBesideDistro } from '../first-hour.ts';
import { appWith, BESIDE, blocksOf } from '../guide.ts';
import { save } from '../machine.ts';

const { sh, python } = blocksOf(BESIDE, 'Python');
save('app.py', appWith('support_app.py', { 'set-up': python[0], labels: python[1] }));
await followGuideBesideDistro(`${sh[0]}python app.py`);
process.exit(0);
