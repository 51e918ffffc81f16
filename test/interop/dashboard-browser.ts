import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import axe from 'axe-core';
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const NO_OUTSIDE_TRAFFIC = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** The Chromium that `CHROMIUM` names, or the one on the PATH. */
export function launchChromium() {
  const candidates = (process.env.PATH ?? '').split(delimiter).flatMap((dir) => NAMES.map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Install Chromium (apt-get install chromium), or set CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', ...NO_OUTSIDE_TRAFFIC] });
}

/** Opens pages in one browser, and fails a test whose page throws, breaks its policy or asks another origin. */
export function browserPages() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  return async function openPage(url: string, options: BrowserContextOptions = {}) {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const problems: string[] = [];
    context.setDefaultTimeout(60_000);
    context.on('weberror', (error) => problems.push(error.error().message));
    context.on('console', (message) => {
      if (message.type() === 'error' && !message.text().startsWith('Failed to load')) problems.push(message.text());
    });
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) problems.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Waits until the page, or a part of it, shows each text. */
export async function expectText(where: Page | Locator, ...texts: string[]) {
  const part = 'goto' in where ? where.locator('body') : where;
  for (const text of texts) await expect.poll(() => part.textContent()).toContain(text);
}

export const isWiderThanScreen = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

/** Runs all of axe-core's default rules on what the page shows: light at laptop width, and dark at phone width. */
export async function expectAccessible(page: Page) {
  await page.locator('main[aria-busy=true]').waitFor({ state: 'detached' });
  await page.evaluate(axe.source);
  const size = page.viewportSize()!;
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate(() =>
      (window as any).axe.run({ preload: false, resultTypes: ['violations'] }),
    );
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    expect(found, `${page.url()} in ${colorScheme}`).toEqual([]);
    expect(await isWiderThanScreen(page), `${page.url()} is wider than ${width}`).toBe(false);
  }
  await page.setViewportSize(size);
}
