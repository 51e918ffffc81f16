// The part of interfaces.ts that opens the dashboard's pages in Chromium.
import { launchChromium } from '../test/interop/dashboard-browser.ts';
import { sentence, times, TRACES, turnOf } from './interfaces-inputs.ts';
import { record, SCALES, score, serve, traces } from './interfaces-timing.ts';

const markdown = (): string =>
  `## ${sentence()}\n\n- **${sentence()}** \`code\`\n\n| a | b |\n|---|---|\n| 1 | ${sentence()} |\n\n`;
const TURNS: typeof TRACES = {
  ...Object.fromEntries(
    ['1 MB of prose', '1 MB of one word', '1 MB of sources', '1 MB of records', '200 messages', '5,000 spans'].map(
      (name) => [name, TRACES[name]!],
    ),
  ),
  '1 MB of Markdown': (scale) => turnOf(times(3800 * scale, markdown).join('')),
};

/** The CPU time of the page's own thread, from its address to its first paint with content. */
export async function pages(): Promise<void> {
  const sidecar = await serve({ judge: {} });
  await using browser = await launchChromium();
  async function open(name: string, path: string): Promise<void> {
    await using page = await browser.newPage();
    const session = await page.context().newCDPSession(page);
    await session.send('Performance.enable', { timeDomain: 'threadTicks' });
    await page.goto(`${sidecar.urls.admin}/#/${path}`);
    await page.locator('main .panel').first().waitFor({ timeout: 300_000 });
    await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
    const { metrics } = await session.send('Performance.getMetrics');
    record(`page: ${name}`, {
      cpu: 1000 * metrics.find((metric) => metric.name === 'TaskDuration')!.value,
      stall: NaN,
    });
  }
  for (const scale of SCALES) {
    for (const [name, spansAt] of Object.entries(TURNS)) {
      const spans = spansAt(scale);
      await score(sidecar, traces(spans));
      await open(`a turn with ${name}`, `traces/${spans[0].traceId}`);
    }
    const turns = times(500 * scale, () => turnOf(markdown()));
    for (const [, root] of turns) root.attributes = { 'gen_ai.conversation.id': `chat-${scale}` };
    await score(sidecar, traces(turns.flat()), turns.length);
    await open('a conversation of 500 turns', `conversations/chat-${scale}`);
    for (const path of ['', 'turns', 'topics', 'agent']) await open(path || 'overview', path);
  }
  await sidecar.stop();
}
