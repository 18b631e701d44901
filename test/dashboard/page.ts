import type { Browser, Locator, Page } from 'playwright-core';
import { cleanUpLater } from '../support/cleanup.js';

/** A tab on the dashboard. Its errors, and any request to another origin, are added to `complaints`. */
export async function openPage(browser: Browser, url: URL, { query, options, complaints }) {
  const page = await browser.newPage(options);
  cleanUpLater('test', () => page.close());
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => complaints.push(error.stack));
  page.on('console', (message) => /Content.Security/.test(message.text()) && complaints.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin === url.origin || complaints.push(request.url()));
  await page.goto(`${url}&${new URLSearchParams(query)}`);
  return page;
}

export const shows = (place: Locator, text: string | RegExp) => place.filter({ hasText: text }).first().waitFor();
export const stateIs = (page: Page, state: string) => shows(page.locator('.run-head .state'), state);
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const logOf = (page: Page) => page.locator('.xterm-rows');
export const fitsWidth = (page: Page) => page.evaluate('document.documentElement.scrollWidth <= innerWidth');
export const narrow = { viewport: { width: 380, height: 700 } };
