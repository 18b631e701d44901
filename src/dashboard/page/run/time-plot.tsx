import { useState } from 'preact/hooks';
import { useWidth } from '../components/width.js';
import { duration } from '../format.js';

const HEIGHT = 124;
const [TOP, BOTTOM] = [20, 104];

type Point = [seconds: number, value: number];

interface Props {
  name: string;
  points: Point[];
  /** What the run was allocated. The gap below this line is what it left unused. */
  limit: number | undefined;
  format(value: number): string;
  /** Shown when there is no line to draw. */
  emptyText: string;
}

export function TimePlot({ name, points, limit, format, emptyText }: Props) {
  const [box, width] = useWidth();
  const [pointer, setPointer] = useState<number>();
  const [start = 0, end = 0] = [points[0]?.[0], points.at(-1)?.[0]];
  const peak = Math.max(0, ...points.map(([, value]) => value));
  const axisMax = Math.max(limit ?? 0, peak) || 1;
  const x = (seconds: number) => (width * (seconds - start)) / (end - start);
  const y = (value: number) => BOTTOM - ((BOTTOM - TOP) * value) / axisMax;
  const line = points.map(([seconds, value]) => `${x(seconds)},${y(value)}`).join(' ');
  const nearest =
    pointer === undefined
      ? undefined
      : points.toSorted((a, b) => Math.abs(x(a[0]) - pointer) - Math.abs(x(b[0]) - pointer))[0];
  return (
    <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }}>
      {end <= start ? (
        <p class="plot-gap">{emptyText}</p>
      ) : (
        <svg
          width={width}
          height={HEIGHT}
          role="img"
          aria-label={`${name} over time, at most ${format(peak)}`}
          onPointerMove={(event) => setPointer(event.clientX - event.currentTarget.getBoundingClientRect().left)}
          onPointerLeave={() => setPointer(undefined)}
        >
          <line class="grid" x2={width} y1={BOTTOM} y2={BOTTOM} />
          <line class="limit" x2={width} y1={y(limit || axisMax)} y2={y(limit || axisMax)} />
          <polygon class="area" points={`0,${BOTTOM} ${line} ${width},${BOTTOM}`} />
          <polyline class="line" points={line} />
          <text y={TOP - 7}>{format(limit || axisMax)}</text>
          {(['start', 'middle', 'end'] as const).map((anchor, at) => (
            <text key={anchor} x={(width * at) / 2} y={HEIGHT - 3} text-anchor={anchor}>
              {duration(start + ((end - start) * at) / 2)}
            </text>
          ))}
          {nearest && (
            <>
              <circle class="point" cx={x(nearest[0])} cy={y(nearest[1])} r="4" />
              <text class="reading" x={width} y={TOP - 7} text-anchor="end">
                {format(nearest[1])} at {duration(nearest[0])}
              </text>
            </>
          )}
        </svg>
      )}
    </div>
  );
}
