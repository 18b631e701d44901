// What a run used, from the samples of remote/job/usage.sh.
import type { RunEvidence } from './state/evidence.js';
import type { RunView, Unit } from './state/run-state.js';
import { defined } from './state/status.js';
import type { Usage, UsageSample } from './types.js';

const MIB = 1024 ** 2;
const USAGE_FILE = /^(?:\.\/)?((?:tasks\/\d+\/)?attempt\.\d+)\/usage\.\d+\.\d+\.(.*)(?<!\.new)$/;

interface Sample {
  host: string;
  seconds: number;
  cpuSeconds: number;
  bytes: number;
  peakBytes: number;
  gpu?: { percent: number; bytes: number; meanPercent: number; peakBytes: number; sizeBytes: number };
}

function parseSample(host: string, line: string): Sample {
  const [seconds = 0, cpu = 0, bytes = 0, peakBytes = 0, ...gpu] = line.trim().split(' ').map(Number);
  const [percent = 0, used = 0, meanPercent = 0, peak = 0, size] = gpu;
  const gpuSample = size
    ? { percent, bytes: used * MIB, meanPercent, peakBytes: peak * MIB, sizeBytes: size * MIB }
    : undefined;
  return { host, seconds, cpuSeconds: cpu / 1000, bytes, peakBytes, gpu: gpuSample };
}

const latestSamples = new WeakMap<RunEvidence, Map<string, Sample[]>>();

/** Each rank's last sample, by attempt folder. */
function samplesOf(evidence: RunEvidence): Map<string, Sample[]> {
  let byFolder = latestSamples.get(evidence);
  if (byFolder) return byFolder;
  byFolder = new Map();
  for (const [path, lines] of evidence.files) {
    const [, folder, host = ''] = USAGE_FILE.exec(path) ?? [];
    if (folder) byFolder.set(folder, [...(byFolder.get(folder) ?? []), parseSample(host, lines.at(-1) ?? '')]);
  }
  latestSamples.set(evidence, byFolder);
  return byFolder;
}

export function usageOf({ evidence, round }: RunView, unit: Unit): Usage | undefined {
  const { start, usage, number } = unit.record ?? {};
  if (!start || number !== unit.attempt) return undefined;
  const samples = samplesOf(evidence).get(`${unit.task < 0 ? '' : `tasks/${unit.task}/`}attempt.${number}`) ?? [];
  const gpus = samples.flatMap(({ gpu }) => gpu ?? []);
  const { row } = unit.sighting;
  const limit = row?.state === 'RUNNING' && row.start && row.end ? row.end - row.start : round.request.timeSeconds;
  const sampledSeconds = Math.max(0, ...samples.map(({ seconds }) => seconds));
  return {
    cpuSeconds: usage?.cpuSeconds ?? sum(samples.map(({ cpuSeconds }) => cpuSeconds)),
    peakMemoryBytes: usage?.peakMemoryBytes ?? fullestNode(samples, ({ peakBytes }) => peakBytes),
    elapsedSeconds:
      unit.done && !unit.endedAt ? sampledSeconds : Math.max(0, (unit.endedAt ?? evidence.now) - start.time),
    ...defined({
      cpus: start.cpus || undefined,
      memoryBytes: start.memoryMb * MIB || undefined,
      // Slurm shows no limit as a year.
      timeLimitSeconds: limit && limit < 365 * 86_400 ? limit : undefined,
    }),
    ...(gpus.length > 0 && {
      gpuPercent: Math.round(sum(gpus.map(({ meanPercent }) => meanPercent)) / gpus.length),
      peakGpuMemoryBytes: Math.max(...gpus.map(({ peakBytes }) => peakBytes)),
      gpuMemoryBytes: Math.max(...gpus.map(({ sizeBytes }) => sizeBytes)),
    }),
  };
}

/** Of a sweep: times add up, and memory is that of the largest task. */
export function sumUsage(all: readonly Usage[]): Usage | undefined {
  const [first] = all;
  if (!first) return undefined;
  return {
    cpuSeconds: sum(all.map(({ cpuSeconds }) => cpuSeconds)),
    peakMemoryBytes: all.reduce((most, { peakMemoryBytes }) => Math.max(most, peakMemoryBytes), 0),
    elapsedSeconds: sum(all.map(({ elapsedSeconds }) => elapsedSeconds)),
    ...defined({ cpus: first.cpus, memoryBytes: first.memoryBytes }),
  };
}

/** Joins the `PATH:LINE`s of all ranks' usage files on the times of the longest. */
export function joinSamples(lines: readonly string[]): UsageSample[] {
  const ranks = new Map<string, Sample[]>();
  for (const line of lines) {
    const path = line.slice(0, line.lastIndexOf(':'));
    const host = USAGE_FILE.exec(path)?.[2];
    if (host) ranks.set(path, [...(ranks.get(path) ?? []), parseSample(host, line.slice(path.length + 1))]);
  }
  const longest = [...ranks.values()].sort((a, b) => b.length - a.length)[0] ?? [];
  return longest.map(({ seconds }) => {
    const now = [...ranks.values()].flatMap((samples) => {
      const at = samples.findLastIndex((sample) => sample.seconds <= seconds);
      const [sample, before = { seconds: 0, cpuSeconds: 0 }] = [samples[at], samples[at - 1]];
      return sample
        ? [{ ...sample, cpus: (sample.cpuSeconds - before.cpuSeconds) / Math.max(1, sample.seconds - before.seconds) }]
        : [];
    });
    const gpus = now.flatMap(({ gpu }) => gpu ?? []);
    return {
      seconds,
      cpus: Math.round(sum(now.map(({ cpus }) => cpus)) * 100) / 100,
      memoryBytes: fullestNode(now, ({ bytes }) => bytes),
      ...(gpus.length > 0 && {
        gpuPercent: Math.round(sum(gpus.map(({ percent }) => percent)) / gpus.length),
        gpuMemoryBytes: Math.max(...gpus.map(({ bytes }) => bytes)),
      }),
    };
  });
}

function fullestNode(samples: readonly Sample[], bytesOf: (sample: Sample) => number): number {
  const byHost = new Map<string, number>();
  for (const sample of samples) byHost.set(sample.host, (byHost.get(sample.host) ?? 0) + bytesOf(sample));
  return Math.max(0, ...byHost.values());
}

const sum = (numbers: readonly number[]) => numbers.reduce((total, number) => total + number, 0);
