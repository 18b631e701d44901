// Builds the package for `npm pack` and for installs from a git URL.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

await import('./dependencies.mjs');
await import('./build.mjs');

// Under `npm install -g GIT_URL`, npm links its temporary clone into the global folder, unpacks the package through
// that link and then deletes the clone. With a real folder in the link's place, the package stays.
const clone = process.cwd();
if (process.env.npm_config_global === 'true' && basename(clone).startsWith('git-clone')) {
  const target = join(process.env.npm_config_global_prefix ?? '', 'lib', 'node_modules', 'sortie');
  if (lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(target) === clone) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
