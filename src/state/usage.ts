// What a run used, from the samples of remote/job/usage.sh.
import { parseAttemptFile, suffixAfter } from '../protocol/store.js';
import type { RunEvidence } from './evidence.js';
import { WHOLE_RUN } from './evidence.js';
import { NO_LIMIT_SECONDS, timeLimitOf } from './requests.js';
import { withoutUndefined } from './status.js';
import type { Usage, UsageSample } from './types.js';
import type { RunView, Unit } from './view.js';

const MIB = 1024 ** 2;

interface Sample {
  host: string;
  seconds: number;
  cpuSeconds: number;
  bytes: number;
  peakBytes: number;
  gpu?: { percent: number; bytes: number; meanPercent: number; peakBytes: number; sizeBytes: number };
}

/** A rank's samples are in `usage.ROLE.RANK.HOST`, or with `.new` after that while the file is being replaced. */
function parseUsagePath(path: string): { task: number; attempt: number; host: string } | undefined {
  const file = parseAttemptFile(path);
  const host = /^\d+\.\d+\.(.*)(?<!\.new)$/.exec(suffixAfter('usage.', file?.name ?? '') ?? '')?.[1];
  return file && host !== undefined ? { task: file.task ?? WHOLE_RUN, attempt: file.attempt, host } : undefined;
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

/** Each rank's last sample, by `TASK ATTEMPT`. */
function samplesOf(evidence: RunEvidence): Map<string, Sample[]> {
  const cached = latestSamples.get(evidence);
  if (cached) return cached;
  const byAttempt = new Map<string, Sample[]>();
  for (const [path, lines] of evidence.files) {
    const file = parseUsagePath(path);
    if (!file) continue;
    const key = `${file.task} ${file.attempt}`;
    byAttempt.set(key, [...(byAttempt.get(key) ?? []), parseSample(file.host, lines.at(-1) ?? '')]);
  }
  latestSamples.set(evidence, byAttempt);
  return byAttempt;
}

export function usageOf(view: RunView, unit: Unit): Usage | undefined {
  const { evidence } = view;
  const { start, usage, number, isPartlyMeasured } = unit.record ?? {};
  if (!start || number !== unit.attempt) return undefined;
  const samples = samplesOf(evidence).get(`${unit.task} ${number}`) ?? [];
  const gpus = samples.flatMap(({ gpu }) => gpu ?? []);
  const { row } = unit.slurm;
  const limit = row?.state === 'RUNNING' && row.start && row.end ? row.end - row.start : timeLimitOf(view, unit);
  const sampledSeconds = Math.max(0, ...samples.map(({ seconds }) => seconds));
  return {
    cpuSeconds: usage?.cpuSeconds ?? sum(samples.map(({ cpuSeconds }) => cpuSeconds)),
    peakMemoryBytes: usage?.peakMemoryBytes ?? fullestNode(samples, ({ peakBytes }) => peakBytes),
    elapsedSeconds:
      unit.done && !unit.endedAt ? sampledSeconds : Math.max(0, (unit.endedAt ?? evidence.now) - start.time),
    ...withoutUndefined({
      cpus: start.cpus || undefined,
      memoryBytes: start.memoryMb * MIB || undefined,
      timeLimitSeconds: limit && limit < NO_LIMIT_SECONDS ? limit : undefined,
      partial: isPartlyMeasured,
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
  if (all.length === 0) return undefined;
  const most = (key: 'cpus' | 'memoryBytes') =>
    all.reduce((max, usage) => Math.max(max, usage[key] ?? 0), 0) || undefined;
  return {
    cpuSeconds: sum(all.map(({ cpuSeconds }) => cpuSeconds)),
    peakMemoryBytes: all.reduce((most, { peakMemoryBytes }) => Math.max(most, peakMemoryBytes), 0),
    elapsedSeconds: sum(all.map(({ elapsedSeconds }) => elapsedSeconds)),
    ...withoutUndefined({
      cpus: most('cpus'),
      memoryBytes: most('memoryBytes'),
      partial: all.some(({ partial }) => partial) || undefined,
    }),
  };
}

/** Joins the `PATH:LINE`s of all ranks' usage files into one series, at the times of the rank with the most samples. */
export function joinSamples(lines: readonly string[]): UsageSample[] {
  const ranks = new Map<string, Sample[]>();
  for (const line of lines) {
    const path = line.slice(0, line.lastIndexOf(':'));
    const host = parseUsagePath(path.replace(/^\.\//, ''))?.host;
    if (host) ranks.set(path, [...(ranks.get(path) ?? []), parseSample(host, line.slice(path.length + 1))]);
  }
  const longest = [...ranks.values()].sort((a, b) => b.length - a.length)[0] ?? [];
  return longest.map(({ seconds }) => {
    const now = [...ranks.values()].flatMap((samples) => {
      const at = samples.findLastIndex((sample) => sample.seconds <= seconds);
      const sample = samples[at];
      if (!sample) return [];
      const before = samples[at - 1] ?? { seconds: 0, cpuSeconds: 0 };
      const cpus = (sample.cpuSeconds - before.cpuSeconds) / Math.max(1, sample.seconds - before.seconds);
      return [{ ...sample, cpus }];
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
