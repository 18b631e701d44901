// Changes the user's config file, keeping its comments and layout.
import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Document, isMap, isScalar, parseDocument, visit, type YAMLMap } from 'yaml';
import { writeAtomically } from '../core/atomic-write.js';
import { SortieError } from '../core/errors.js';
import { configPath } from '../core/xdg.js';
import { clusterName, readCluster } from './config/shape.js';
import { withWriteLock } from './config/write-lock.js';
import { loadConfig, unknownCluster } from './config.js';
import { readTextFile } from './text/text-file.js';
import type { ClusterConfig } from './types.js';
import { normalizeWord } from './validation/plain-data.js';
import { objectOrigin, SourceLocation } from './validation/source-location.js';

/** Adds a cluster to the config, or replaces the one of that name. */
export async function saveCluster(name: string, config: ClusterConfig): Promise<void> {
  const origin = objectOrigin('invalid_config');
  clusterName(name, new SourceLocation(origin));
  const checked = readCluster(config, origin, process.cwd());
  await editConfig((document, root) => {
    const key = keyIn(root, 'clusters');
    if (!isMap(root.get(key))) root.set(key, document.createNode({}));
    const clusters = root.get(key) as YAMLMap;
    if (!clusters.items.length) clusters.flow = false;
    // A lone cluster is the default. It stays the default when a second one is added.
    const [only, second] = clusters.items.map((item) => String(item.key));
    if (only && only !== name && !second && !root.has(keyIn(root, 'default'))) root.set('default', only);
    const entry = document.createNode(withStringValues(checked));
    // Unquoted, these would read back as no value at all.
    visit(entry, {
      Scalar: (_, node) => {
        if (/^(|~|null)$/i.test(String(node.value))) node.type = 'QUOTE_DOUBLE';
      },
    });
    clusters.set(name, entry);
  });
}

/** Removes a cluster, and the `default` that names it. */
export async function removeCluster(name: string): Promise<void> {
  const { clusters } = await loadConfig();
  if (!clusters[name]) throw unknownCluster(name, Object.keys(clusters));
  await editConfig((_, root) => {
    const entries = root.get(keyIn(root, 'clusters'));
    if (isMap(entries)) entries.delete(name);
    if (root.get(keyIn(root, 'default')) === name) root.delete(keyIn(root, 'default'));
  });
}

async function editConfig(edit: (document: Document, root: YAMLMap) => void): Promise<void> {
  const stated = configPath();
  try {
    mkdirSync(dirname(stated), { recursive: true });
    // A config kept among dotfiles is often a symlink, which must stay one.
    const path = existsSync(stated) ? realpathSync(stated) : stated;
    await withWriteLock(`${path}.lock`, async () => {
      // An invalid config is reported, not rewritten.
      await loadConfig();
      const exists = existsSync(path);
      // With the failsafe schema every value is written back as it was typed.
      const document: Document = parseDocument(exists ? readTextFile(path, path, 'invalid_config') : '', {
        schema: 'failsafe',
      });
      if (!isMap(document.contents)) document.contents = document.createNode({});
      const root = document.contents as YAMLMap;
      if (!root.has(keyIn(root, 'version'))) addVersion(document, root);
      edit(document, root);
      const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
      writeAtomically(path, text, { mode: exists ? statSync(path).mode & 0o777 : 0o600 });
    });
  } catch (cause) {
    if (cause instanceof SortieError) throw cause;
    throw new SortieError('invalid_config', `Cannot change ${stated}: ${(cause as Error).message}`, {
      hint: 'The file is as it was. Edit it by hand, or set SORTIE_CONFIG to a file that you can write.',
      cause,
    });
  }
}

function addVersion(document: Document, root: YAMLMap): void {
  const version = document.createPair('version', '1');
  const first = root.items[0]?.key;
  // The comment that opens the file stays at its top.
  if (isScalar(first) && isScalar(version.key)) {
    version.key.commentBefore = first.commentBefore;
    first.commentBefore = null;
  }
  root.items.unshift(version);
}

/** The key as the user spelt it. */
function keyIn(map: YAMLMap, name: string): string {
  return map.items.map(({ key }) => String(key)).find((key) => normalizeWord(key) === name) ?? name;
}

/** The failsafe schema can write only strings. */
const withStringValues = (config: ClusterConfig): unknown =>
  JSON.parse(JSON.stringify(config, (_, value) => (typeof value === 'object' ? value : String(value))));
