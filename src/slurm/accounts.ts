import { field, recordsOf } from './scontrol-records.js';

export interface Limit {
  /** As `scontrol show assoc_mgr` names it: `MaxWallPJ`, `GrpTRES`, `MaxJobsPU`. */
  name: string;
  /** For TRES limits: `cpu`, `mem`, `gres/gpu`. */
  resource: string | undefined;
  /** Time is in minutes and memory in megabytes. */
  value: number;
  used: number | undefined;
  /** `account vision` or `QOS short`. */
  owner: string;
}

/** One of the user's associations, with the shared limits of the accounts above it. */
export interface AccountInfo {
  name: string;
  default: boolean;
  partition: string | null;
  limits: Limit[];
}

/** Slurm shows the per-user and per-account limits only of a QOS that someone has used. */
export interface QosInfo {
  name: string;
  limits: Limit[];
}

const SETTING = /\b((?:Grp|Max|MinTRES)\w*)=([^\s}]+)/g;
/** `4`, `4(2)` or `cpu=4(2)`: a limit, and in brackets what is in use. */
const LIMIT_VALUE = /^(?:(.+)=)?(\d+)(?:\(([\d.]+)\))?$/;

/** Reads `scontrol -o show assoc_mgr users=USER`. */
export function parseAccounts(text: string): { accounts: AccountInfo[]; qos: QosInfo[] } {
  const associations = recordsOf(text, 'ClusterName');
  const own = associations.filter((record) => field(record, 'UserName'));
  const parents = new Map(
    associations.filter((record) => !field(record, 'UserName')).map((record) => [field(record, 'Account'), record]),
  );
  const accounts = own.map((record) => {
    const name = field(record, 'Account');
    return {
      name,
      default: field(record, 'DefAssoc') === 'Yes',
      partition: field(record, 'Partition') || null,
      limits: [...limitsIn(record, `account ${name}`), ...sharedLimits(name, parents)],
    };
  });
  const [, user = '', uid = ''] = /^(.*)\((\d+)\)$/.exec(field(own[0] ?? '', 'UserName')) ?? [];
  const qos = recordsOf(text, 'QOS').map((record) => {
    const name = withoutId(field(record, 'QOS'));
    const owner = `QOS ${name}`;
    const [general = '', byAccount = '', byUser = ''] = record.split(/ (?:Account|User) Limits=/);
    const perAccount = limitsOfOne(byAccount, accounts.length === 1 ? [accounts[0]?.name] : [], owner);
    // Older versions name a user by uid alone.
    const perUser = limitsOfOne(byUser, [uid, `${user}(${uid})`], owner);
    return { name, limits: [...limitsIn(general, owner), ...perAccount, ...perUser] };
  });
  return { accounts, qos };
}

/** The group limits of an account and of those above it. */
function sharedLimits(account: string, parents: Map<string, string>): Limit[] {
  const record = parents.get(account);
  if (!record) return [];
  const shared = limitsIn(record, `account ${account}`).filter(({ name }) => name.startsWith('Grp'));
  return [...shared, ...sharedLimits(withoutId(field(record, 'ParentAccount')), parents)];
}

/** Slurm prints a block for each user or account. Any block gives the limits, but only ours gives our usage. */
function limitsOfOne(text: string, names: (string | undefined)[], owner: string): Limit[] {
  const blocks = [...text.matchAll(/(\S+)=\{([^}]*)\}/g)];
  const own = blocks.find(([, name]) => names.includes(name));
  const limits = limitsIn((own ?? blocks[0])?.[2] ?? '', owner);
  return own ? limits : limits.map((limit) => ({ ...limit, used: undefined }));
}

function limitsIn(record: string, owner: string): Limit[] {
  const settings = [...(record.split(' Comment=')[0] ?? '').matchAll(SETTING)];
  return settings.flatMap(([, name = '', values = '']) =>
    values.split(',').flatMap((text) => {
      const [, resource, value, used] = LIMIT_VALUE.exec(text) ?? [];
      return value ? [{ name, resource, value: Number(value), used: used ? Number(used) : undefined, owner }] : [];
    }),
  );
}

function withoutId(name: string): string {
  return name.replace(/\(\d+\)$/, '');
}
