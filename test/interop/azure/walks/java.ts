import assert from 'node:assert/strict';
import { followGuideBesideDistro } from '../first-hour.ts';
import { appWith, BESIDE, blocksOf } from '../guide.ts';
import { liveMetrics, run, save, tools } from '../machine.ts';

const { sh, java } = blocksOf(BESIDE, 'Java');
const classPath = `${tools}/opentelemetry-api.jar:${tools}/opentelemetry-context.jar:.`;
save('SupportApp.java', appWith('SupportApp.java', { labels: java[0] }));
await run(`javac -cp ${classPath} SupportApp.java`);
await followGuideBesideDistro(
  `${sh[0]}java -XX:TieredStopAtLevel=1 -javaagent:${tools}/applicationinsights-agent.jar -cp ${classPath} SupportApp`,
);
assert.ok(liveMetrics.length > 0, 'Live Metrics stopped.');
process.exit(0);
