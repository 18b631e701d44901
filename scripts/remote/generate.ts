// Writes src/protocol as bash: the dispatch of operations, and the constants that both sides share.
import { dependencyRules } from '../../src/protocol/dependencies.js';
import { events, journalEntries, startFailures } from '../../src/protocol/events.js';
import { type Operation, snakeCase } from '../../src/protocol/operation.js';
import { operations } from '../../src/protocol/operations.js';
import { runtimeNames, runtimes, sifRuntimeNames, squashfsRuntimeNames } from '../../src/protocol/runtimes.js';
import * as slurmText from '../../src/protocol/slurm-text.js';
import { RUN_ID_SUFFIX_LENGTH } from '../../src/protocol/store.js';
import { CLIENT_SILENCE_SECONDS, HEARTBEAT_SECONDS } from '../../src/protocol/wire.js';

export function generateProtocol(): string {
  const { JOB_ENDED_PATTERN, OUT_OF_MEMORY_PATTERN, TEXT_SEPARATOR } = slurmText;
  return [
    constant('HEARTBEAT_SECONDS', HEARTBEAT_SECONDS),
    constant('CLIENT_SILENCE_SECONDS', CLIENT_SILENCE_SECONDS),
    // Written out, so that it is both a glob and a regular expression.
    constant('RUN_ID_SUFFIX', '[a-z0-9]'.repeat(RUN_ID_SUFFIX_LENGTH)),

    constant('MEMORY_LIMIT_PATTERN', slurmText.MEMORY_LIMIT_PATTERN.source),
    constant('OUT_OF_MEMORY_PATTERN', OUT_OF_MEMORY_PATTERN.source),
    constant('SLURM_MESSAGE_PATTERN', `${JOB_ENDED_PATTERN.source}|${OUT_OF_MEMORY_PATTERN.source}`),
    table('END_REASONS', slurmText.endReasons, (words) => words),
    constant('TEXT_SEPARATOR', TEXT_SEPARATOR),
    constant('QUEUE_FORMAT', queueFormat()),
    constant('USAGE_FORMAT', slurmText.usageColumns.join(',')),
    constant('ACCOUNTING_FORMAT', slurmText.accountingColumns.join(',')),

    table('EVENT_FIELDS', events, fieldNames),
    table('JOURNAL_FIELDS', journalEntries, fieldNames),
    table('START_FAILURES', startFailures, String),

    table('DEPENDENCY_TYPE', dependencyRules, (rule) => rule.slurmType),
    table('DEPENDENCY_TYPE_FOR_SEVERAL', dependencyRules, (rule) => rule.slurmTypeForSeveral),
    table('DEPENDENCY_UNMET_BY', dependencyRules, (rule) => rule.unmetBy ?? ''),
    table('DEPENDENCY_PER_TASK', dependencyRules, (rule) => (rule.perTask ? '1' : '')),

    constant('RUNTIME_NAMES', runtimeNames.join(' ')),
    constant('SIF_RUNTIME_NAMES', sifRuntimeNames.join(' ')),
    constant('SQUASHFS_RUNTIME_NAMES', squashfsRuntimeNames.join(' ')),
    table('RUNTIME_DRIVERS', runtimes, (runtime) => runtime.driver),

    'dispatch_operation() {',
    '  case $1 in',
    ...Object.values(operations).map(dispatchBranch),
    '    *) fail internal "The agent has no operation called $1." ;;',
    '  esac',
    '  "$@"',
    '}',
  ].join('\n');
}

function dispatchBranch({ name, args }: Operation): string {
  const fields = Object.values(args);
  const fixedCount = fields.filter((field) => field.itemSize === undefined).length;
  return `    ${name}) check_argument_count $(($# - 1)) ${fixedCount} ${fields.at(-1)?.itemSize ?? 0} ;;`;
}

/** For squeue -O. `:0` leaves a column uncut, and what follows it is printed after the column. */
function queueFormat(): string {
  const plain = slurmText.queueColumns.map((column) => `${column}:0`).join('|,');
  const texts = slurmText.queueTextColumns.map((column) => `${column}:0`);
  return [plain, ...texts].join(`${slurmText.TEXT_SEPARATOR},`);
}

const fieldNames = (fields: object) => Object.keys(fields).map(snakeCase).join(' ');

const quote = (value: string | number) => `'${String(value).replaceAll("'", `'\\''`)}'`;

const constant = (name: string, value: string | number) => `${name}=${quote(value)}`;

/** In two steps, since bash 4.2 loses the values of `declare -gA NAME=(...)` inside a function. */
function table<Row>(name: string, rows: Record<string, Row>, textOf: (row: Row) => string): string {
  const items = Object.entries(rows).map(([key, row]) => `[${quote(key)}]=${quote(textOf(row))}`);
  return `declare -gA ${name}\n${name}=(${items.join(' ')})`;
}
