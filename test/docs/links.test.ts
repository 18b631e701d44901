import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { expect, test } from 'vitest';
import { repository } from '../support/repository.js';

const docs = readdirSync(join(repository, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

/** A page without its code blocks, in which `#` starts a comment and not a heading. */
const proseOf = (page) => readFileSync(join(repository, page), 'utf8').replace(/^```.*?^```/gms, '');

function relativeLinksOf(page) {
  const links = [...proseOf(page).matchAll(/\]\(([^)\s]+)\)/g)].map(([, link]) => link);
  return links.filter((link) => !/^https?:/.test(link));
}

/** The anchors that GitHub gives to the page's headings. */
function anchorsOf(page) {
  const slugger = new Slugger();
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) => slugger.slug(heading));
}

function resolves(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(join(repository, target))) return false;
  return anchor === undefined || anchorsOf(target).includes(anchor);
}

test.each(['README.md', ...docs])('every link in %s leads to a file, and every anchor to a heading', (page) => {
  expect(relativeLinksOf(page).filter((link) => !resolves(page, link))).toEqual([]);
});

test('the README links to every page', () => {
  expect(relativeLinksOf('README.md')).toEqual(expect.arrayContaining(docs));
});
