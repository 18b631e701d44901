import type { RunStatus, UsageSample, Usage as Used } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { Meter } from '../components/state.js';
import { runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { count, duration, formatBytes } from '../format.js';
import { TimePlot } from './time-plot.js';

interface Measure {
  name: string;
  used: number;
  allocated: number | undefined;
  caption: string;
  key: keyof UsageSample;
  format(value: number): string;
}

export function Usage({ run, usage, task }: { run: RunStatus; usage: Used; task?: number }) {
  const { value: samples, problem } = usePolled<UsageSample[]>(runPath(run, 'samples', { task }), 2000);
  const { elapsedSeconds, timeLimitSeconds } = usage;
  const isMeasured = usage.peakMemoryBytes > 0;
  const time = (
    <>
      {duration(elapsedSeconds)}
      {/* A limit that is not known may still be there: the partition's. */}
      {timeLimitSeconds && ` of ${duration(timeLimitSeconds)}`}
      {timeLimitSeconds && <Meter part={elapsedSeconds} whole={timeLimitSeconds} />}
    </>
  );
  return (
    <Card title={task === undefined ? 'Usage' : `Usage of task ${task}`} tools={time}>
      {isMeasured ? (
        <div class="measures">
          {measuresOf(usage).map(({ name, used, allocated, caption, key, format }) => (
            <figure key={name} aria-label={name} data-series={key}>
              <figcaption>
                <span>{name}</span>
                <strong>{format(used)}</strong> {caption}
                {allocated && key !== 'gpuPercent' ? <b>{Math.round((100 * used) / allocated)}%</b> : null}
              </figcaption>
              <TimePlot
                name={name}
                points={(samples ?? []).flatMap(({ seconds, [key]: value }) =>
                  value === undefined ? [] : [[seconds, value]],
                )}
                limit={allocated}
                format={format}
                emptyText={problem?.message ?? (samples ? 'Too few samples to plot' : 'Loading…')}
              />
            </figure>
          ))}
        </div>
      ) : (
        <p class="unmeasured">
          {elapsedSeconds < 3 ? 'It has run too briefly to be measured.' : 'Nothing has been measured.'}
        </p>
      )}
    </Card>
  );
}

function measuresOf(usage: Used): Measure[] {
  const { cpus, memoryBytes, gpuPercent, gpuMemoryBytes } = usage;
  const memory = (name: string, key: Measure['key'], used: number, allocated: number | undefined): Measure => ({
    name,
    key,
    used,
    allocated,
    format: formatBytes,
    caption: allocated ? `of ${formatBytes(allocated)} at the peak` : 'at the peak',
  });
  const measures: Measure[] = [
    {
      name: 'CPU',
      key: 'cpus',
      used: usage.cpuSeconds / Math.max(1, usage.elapsedSeconds),
      allocated: cpus,
      caption: `${cpus ? `of ${count(cpus, 'CPU')}` : 'CPUs'} on average`,
      format: (value) => `${Number(value.toFixed(2))}`,
    },
    memory('Memory', 'memoryBytes', usage.peakMemoryBytes, memoryBytes),
  ];
  if (gpuPercent === undefined) return measures;
  const format = (value: number) => `${Math.round(value)}%`;
  return [
    ...measures,
    { name: 'GPU', key: 'gpuPercent', used: gpuPercent, allocated: 100, caption: 'busy on average', format },
    memory('GPU memory', 'gpuMemoryBytes', usage.peakGpuMemoryBytes ?? 0, gpuMemoryBytes),
  ];
}
