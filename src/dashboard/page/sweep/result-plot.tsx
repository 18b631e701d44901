import { useMemo } from 'preact/hooks';
import type { ResultRow } from '../../../state/types.js';
import { scaleFor } from '../components/scale.js';
import { Select } from '../components/select.js';
import { useWidth } from '../components/width.js';
import { type Address, updateAddress } from '../data/address.js';
import { describeParameters, formatApart } from '../format.js';
import { type Column, compare, numberOf, textOf } from './columns.js';

const HEIGHT = 220;
const MARGIN = { label: 10, right: 12, top: 10, bottom: 26, inset: 24 };
const MAX_SERIES = 6;
/** Of the axes' font. */
const DIGIT_WIDTH = 7;

/** A tick is a round number, which is shown whole. Only the noise of its arithmetic is rounded away. */
const labelsOf = (ticks: number[]) => ticks.map(formatApart(ticks, 15));

interface Props {
  rows: ResultRow[];
  params: Column[];
  results: Column[];
  address: Address;
  chosen: number | undefined;
}

/** Plots a result against a parameter, coloured by another parameter if that has few values. */
export function ResultPlot({ rows, params, results, address, chosen }: Props) {
  const [box, width] = useWidth();
  const numeric = results.filter(({ read }) => rows.some((row) => numberOf(read(row)) !== undefined));
  const y = numeric.find(({ name }) => name === address.y) ?? numeric[0];
  const x = params.find(({ name }) => name === address.x) ?? params[0];
  const plot = useMemo(
    () => x && y && <Points {...{ rows, x, y, chosen, width }} others={params.filter((each) => each !== x)} />,
    [rows, x, y, chosen, width],
  );
  const names = (columns: Column[]) => columns.map(({ name }) => name);
  return (
    <div ref={box} class="result-plot">
      {x && y && (
        <div class="tools">
          <Select
            label="Result to plot"
            value={y.name}
            options={names(numeric)}
            onChange={(y) => updateAddress({ y })}
          />
          against
          <Select
            label="Parameter to plot against"
            value={x.name}
            options={names(params)}
            onChange={(x) => updateAddress({ x })}
          />
        </div>
      )}
      {plot}
    </div>
  );
}

function Points({
  rows,
  x,
  y,
  others,
  chosen,
  width,
}: Pick<Props, 'rows' | 'chosen'> & { x: Column; y: Column; others: Column[]; width: number }) {
  const plotted = rows.filter((row) => numberOf(y.read(row)) !== undefined);
  const vertical = scaleFor(plotted.map((row) => Number(y.read(row))));
  const horizontal = axisOf(valuesOf(rows, x), width);
  const colour = others
    .map((column) => ({ column, values: valuesOf(rows, column) }))
    .find(({ values }) => values.length > 1 && values.length <= MAX_SERIES);
  const labels = labelsOf(vertical.ticks);
  const axisLeft = MARGIN.label + DIGIT_WIDTH * Math.max(6, ...labels.map(({ length }) => length));
  const left = axisLeft + MARGIN.inset;
  const pixelX = (fraction: number) => left + fraction * (width - left - MARGIN.right - MARGIN.inset);
  const pixelY = (value: number) => MARGIN.top + (1 - vertical.place(value)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const seriesOf = (row: ResultRow) => colour?.values.indexOf(textOf(colour.column.read(row))) ?? 0;
  const pointOf = (row: ResultRow) =>
    [pixelX(horizontal.place(textOf(x.read(row)))), pixelY(Number(y.read(row)))] as const;
  // A series gets no line if it has several points at one x, or if x is not a number. A line would mislead there.
  const lines = (colour?.values ?? ['']).map((_, at) => {
    const series = plotted.filter((row) => seriesOf(row) === at);
    const isCurve =
      valuesOf(series, x).length === series.length && series.every((row) => numberOf(x.read(row)) !== undefined);
    return isCurve
      ? series
          .map(pointOf)
          .sort(([a], [b]) => a - b)
          .join(' ')
      : '';
  });
  return (
    <>
      <div class="tools colours">
        {colour?.values.map((value, at) => (
          <span key={value} class="legend" data-series={at}>
            <span class="dot" />
            {colour.column.name}={value}
          </span>
        ))}
      </div>
      <svg class="plot" width={width} height={HEIGHT} role="img" aria-label={`${y.name} against ${x.name}`}>
        {vertical.ticks.map((tick, at) => (
          <g key={tick} transform={`translate(0 ${pixelY(tick)})`}>
            <line class="grid" x1={axisLeft} x2={width} />
            <text x={axisLeft - 8} y="4" text-anchor="end">
              {labels[at]}
            </text>
          </g>
        ))}
        {horizontal.ticks.map((tick) => (
          <text key={tick} x={pixelX(horizontal.place(tick))} y={HEIGHT - 6} text-anchor="middle">
            {tick.length > 14 ? `…${tick.slice(-13)}` : tick}
            {tick.length > 14 && <title>{tick}</title>}
          </text>
        ))}
        {lines.map((points, at) => (
          <polyline key={at} class="line" data-series={at} points={points} />
        ))}
        {plotted.map((row) => (
          <circle
            key={row.index}
            class={row.index === chosen ? 'point chosen' : 'point'}
            data-series={seriesOf(row)}
            cx={pointOf(row)[0]}
            cy={pointOf(row)[1]}
            r={plotted.length > 200 ? 2.5 : 5}
            onPointerUp={() => updateAddress({ task: row.index, attempt: '' })}
          >
            <title>{`Task ${row.index}: ${y.name}=${textOf(y.read(row))}\n${describeParameters(row.params)}`}</title>
          </circle>
        ))}
      </svg>
    </>
  );
}

const valuesOf = (rows: ResultRow[], { read }: Column) =>
  [...new Set(rows.map((row) => textOf(read(row))))].sort(compare);

/** Numbers go on a scale, and anything else side by side. */
function axisOf(values: string[], width: number): { ticks: string[]; place(value: string): number } {
  if (values.length > 1 && values.every((value) => numberOf(value) !== undefined)) {
    const scale = scaleFor(values.map(Number));
    const areWhole = values.every((value) => Number.isInteger(Number(value)));
    const labels = labelsOf(scale.ticks.filter((tick) => !areWhole || Number.isInteger(tick)));
    const needed = labels.length * DIGIT_WIDTH * (2 + Math.max(...labels.map(({ length }) => length)));
    const every = Math.ceil(needed / Math.max(1, width - 100));
    return {
      ticks: labels.filter((_, at) => at % every === 0),
      place: (value) => scale.place(Number(value)),
    };
  }
  const places = new Map(values.map((value, at) => [value, (at + 0.5) / values.length]));
  const every = Math.ceil(values.length / Math.max(1, Math.floor(width / 100)));
  return { ticks: values.filter((_, at) => at % every === 0), place: (value) => places.get(value) ?? 0 };
}
