// `results --group-by`: the count, mean and standard deviation over tasks that have the same values, such as over seeds.
import { SortieError } from '../core/errors.js';
import { isNumber } from '../spec/sweep/names.js';
import type { ResultGroup, ResultRow, Statistics } from '../state/types.js';
import {
  columnsOf,
  findColumn,
  mayGainColumns,
  parseSortKey,
  type ResultColumn,
  sortByColumn,
  textOf,
  unknownColumnError,
} from './result-columns.js';
import type { GroupOptions } from './types.js';

type Grouping = Pick<GroupOptions, 'by' | 'sort' | 'usage'>;

export interface GroupedResults {
  groups: ResultGroup[];
  columns: ResultColumn<ResultGroup>[];
}

/** The groups are in the order of their first rows, unless they are sorted. */
export function groupResults(rows: readonly ResultRow[], { by, sort, usage }: Grouping): GroupedResults {
  const all = columnsOf(rows);
  const keys = keyColumns(all, [by ?? []].flat());
  // What a failed or running task has written is not its final result.
  const isCounted = ({ state }: ResultRow) => state === 'completed';
  const kinds = usage ? ['result', 'seconds', 'memory'] : ['result'];
  const measured = all
    .filter((column) => kinds.includes(column.kind) && !keys.includes(column))
    .filter((column) => rows.some((row) => isCounted(row) && hasNumber(column.value(row))));

  const members = new Map<string, ResultRow[]>();
  for (const row of rows) {
    const id = JSON.stringify(keys.map((column) => textOf(column.value(row))));
    if (!members.has(id)) members.set(id, []);
    members.get(id)?.push(row);
  }
  const groups = [...members.values()].map((ofGroup): ResultGroup => {
    const counted = ofGroup.filter(isCounted);
    return {
      group: Object.fromEntries(keys.map(({ key, value }) => [key, value(ofGroup[0] as ResultRow) ?? null])),
      count: counted.length,
      incomplete: ofGroup.length - counted.length,
      statistics: Object.fromEntries(measured.map(({ key, value }) => [key, statisticsOf(counted.map(value))])),
    };
  });

  const columns = groupColumns(groups, keys, measured);
  if (sort === undefined) return { groups, columns };
  const { key, column, isDescending } = parseSortKey(columns, sort);
  if (!column && !mayGainColumns(rows.filter(isCounted))) throw unknownColumnError('--sort', key, columns);
  return { groups: column ? sortByColumn(groups, column, isDescending) : groups, columns };
}

/** A text with commas is a list of names, unless a column has that name. */
function keyColumns(columns: readonly ResultColumn[], texts: readonly string[]): ResultColumn[] {
  const names = texts.flatMap((text) => (findColumn(columns, text) ? text : text.split(',')));
  if (names.length === 0) {
    throw new SortieError('usage', 'There is no column to group by.', { hint: 'Name one, such as a parameter.' });
  }
  const found = names.map((name) => {
    const column = findColumn(columns, name) ?? findColumn(columns, name.trim());
    if (!column) throw unknownColumnError('--group-by', name, columns);
    return column;
  });
  return [...new Set(found)];
}

const isFiniteNumber = (value: unknown): boolean =>
  (typeof value === 'number' || (typeof value === 'string' && isNumber(value))) && Number.isFinite(Number(value));

/** A loss that has diverged in every task still gets its columns. */
const hasNumber = (value: unknown): boolean => isFiniteNumber(value) || /^(NaN|-?Infinity)$/.test(textOf(value));

/** Welford's method, by which equal values have exactly their own mean and no deviation. */
function statisticsOf(values: readonly unknown[]): Statistics {
  let [count, mean, squares] = [0, 0, 0];
  for (const value of values.filter(isFiniteNumber).map(Number)) {
    const step = value - mean;
    count++;
    mean += step / count;
    squares += step * (value - mean);
  }
  // The last digits are rounding errors. A table would show them all, to tell two equal figures apart.
  return {
    count,
    mean: count > 0 ? Number(mean.toPrecision(15)) : null,
    std: count > 1 ? Number(Math.sqrt(squares / (count - 1)).toPrecision(12)) : null,
  };
}

/** `incomplete` and `KEY.count` are there only if some group has lost a task or a value. */
function groupColumns(
  groups: readonly ResultGroup[],
  keys: readonly ResultColumn[],
  measured: readonly ResultColumn[],
): ResultColumn<ResultGroup>[] {
  const counter = (name: 'count' | 'incomplete'): ResultColumn<ResultGroup> => ({
    key: findColumn(keys, name) ? `sortie.${name}` : name,
    kind: 'label',
    value: (group) => group[name],
  });
  const statistics = measured.flatMap(({ key, kind }) => {
    const column = (name: keyof Statistics): ResultColumn<ResultGroup> => ({
      key: `${key}.${name}`,
      kind: name === 'count' ? 'label' : kind,
      value: (group) => group.statistics[key]?.[name],
    });
    const lacksValues = groups.some((group) => group.statistics[key]?.count !== group.count);
    return [{ ...column('mean'), alias: key }, column('std'), ...(lacksValues ? [column('count')] : [])];
  });
  return [
    ...keys.map(({ key, kind }) => ({ key, kind, value: ({ group }: ResultGroup) => group[key] })),
    counter('count'),
    ...(groups.some(({ incomplete }) => incomplete > 0) ? [counter('incomplete')] : []),
    ...statistics,
  ];
}
