import { sumSizes } from '../../runs/disk/measure.js';
import type { DiskUsage } from '../../state/types.js';
import { type Command, type Context, flag } from '../command.js';
import { findByCluster } from '../find-runs.js';
import { checkedDuration } from '../flag-values.js';
import { describeSize, sizeColumns, whileCounting } from '../show/disk.js';
import { table } from '../show/table.js';
import { count } from '../show/words.js';
import { note, print, printJson } from '../terminal.js';

const SHOWN_ROWS = 30;

type Flags = { all?: boolean; timeout?: string };

export default {
  arguments: ['[ref...]'],
  details:
    'Without a ref, it shows the largest runs, and the environments, images and uploads that they share. Folders ' +
    'count as files, as they do for a quota. A file with several hard links counts once.',
  flags: [
    flag('-a, --all', `show every row, and not only the largest ${SHOWN_ROWS}`),
    flag('--timeout <duration>', 'stop counting after this long; the default is 5m'),
  ],
  async action(context) {
    const { args, flags } = context;
    const rows = await measureRows(context, checkedDuration('--timeout', flags.timeout));
    if (flags.json) return printJson(rows);
    if (rows.length === 0) return note('sortie has stored nothing on this cluster.');

    const shown = flags.all || args.length > 0 ? rows : rows.slice(0, SHOWN_ROWS);
    const withCluster = new Set(rows.map(({ cluster }) => cluster)).size > 1;
    const lines = await table<DiskUsage>(
      [
        { title: 'ID', text: (row) => row.id },
        { title: 'CLUSTER', text: (row) => (withCluster ? row.cluster : '') },
        { title: 'KIND', text: (row) => row.kind },
        ...sizeColumns<DiskUsage>((row) => row),
      ],
      shown,
    );
    await print(lines);
    const hidden = rows.slice(shown.length);
    if (hidden.length > 0)
      note(`${count(hidden.length, 'more row')}, with ${describeSize(sumSizes(hidden))}: add --all.`);
    if (rows.length > 1) note(`In all: ${describeSize(sumSizes(rows))}.`);
  },
} satisfies Command<Flags>;

async function measureRows(context: Context<Flags>, timeout: string | undefined): Promise<DiskUsage[]> {
  const { args, clusters, signal } = context;
  const targets = args.length > 0 ? await findByCluster(context, args) : new Map([[await clusters.open(), undefined]]);
  const rows = await whileCounting('Counting', (onProgress) =>
    Promise.all([...targets].map(([cluster, refs]) => cluster.du(refs, { timeout, onProgress, signal }))),
  );
  return rows.flat().sort((a, b) => b.bytes - a.bytes);
}
