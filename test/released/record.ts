// npm run script -- test/released/record.ts COMMIT [PART...]
// Records what a released commit offers. A part is `store` or the name of a file in interface/; the default is all.
import { cleanUp } from '../support/cleanup.js';
import { addToRecord, OBSERVERS } from './interface.js';
import { buildRelease } from './releases.js';
import { makeStoreFixture } from './store/make.js';

const [commit, ...named] = process.argv.slice(2);
if (!commit) throw new Error('Name the released commit.');
const parts = named.length > 0 ? named : [...Object.keys(OBSERVERS), 'store'];

try {
  const build = await buildRelease(commit);
  for (const part of parts) {
    if (part === 'store') await makeStoreFixture(commit, build);
    else addToRecord(part, await OBSERVERS[part](build));
    console.log(`Recorded ${part}.`);
  }
} finally {
  await cleanUp();
}
