import { tasksOf, unitFolder } from './details.js';
import { inspect, knownView } from './observe.js';
import type { Site } from './site.js';
import { WHOLE_RUN } from './state/evidence.js';
import type { ResultRow, UsageSample } from './types.js';
import { joinSamples } from './usage.js';

/** A row for each task, or one for a run without tasks. A pipeline gives those of all its jobs. */
export async function resultsOf(site: Site, id: string, signal?: AbortSignal): Promise<ResultRow[]> {
  await inspect(site, [id], 'detail', signal);
  const whole = knownView(site, id);
  const views = whole.parts.length > 0 ? whole.parts.map(([, part]) => part) : [whole];
  const tables = views.map(async (view) => {
    const run = view.evidence.id;
    const texts = resultTexts(await site.link.request('op_results', [run], { signal }));
    return tasksOf(site, view).map(({ index, params, state, usage }): ResultRow => {
      const result = readResult(texts.get(`${unitFolder(index)}result.json`));
      return {
        index: index === WHOLE_RUN ? 0 : index,
        params,
        state,
        ...result,
        run,
        elapsedSeconds: usage?.elapsedSeconds ?? null,
      };
    });
  });
  return (await Promise.all(tables)).flat();
}

/** By path; null for a file that is too large. */
function resultTexts(output: string): Map<string, string | null> {
  const texts = new Map<string, string | null>();
  for (const line of output.split('\n')) {
    const path = line.slice(2, line.indexOf(':'));
    if (line.startsWith('#large ')) texts.set(line.slice('#large '.length), null);
    else if (line) texts.set(path, `${texts.get(path) ?? ''}${line.slice(path.length + 3)}\n`);
  }
  return texts;
}

function readResult(text: string | null | undefined): Pick<ResultRow, 'result' | 'problem'> {
  if (text === undefined) return { result: null };
  if (text === null) return { result: null, problem: 'Its result is larger than 1 MB.' };
  try {
    // Python's json module writes NaN and Infinity, which JSON lacks, for a loss that diverged.
    const strict = text.replace(/"(?:[^"\\]|\\.)*"|NaN|-?Infinity/g, (token) =>
      token.startsWith('"') ? token : `"${token}"`,
    );
    const result = JSON.parse(strict.replace(/^\uFEFF/, ''));
    if (result && typeof result === 'object' && !Array.isArray(result)) return { result };
    return { result: null, problem: 'Its result is JSON, but not an object.' };
  } catch (error) {
    return { result: null, problem: `Its result is not valid JSON: ${(error as Error).message}` };
  }
}

/** Use over time, in the latest attempt. */
export async function samplesOf(
  site: Site,
  id: string,
  task: number | undefined,
  signal?: AbortSignal,
): Promise<UsageSample[]> {
  await inspect(site, [id], 'full', signal);
  const unit = knownView(site, id).units.find((each) => each.task === (task ?? WHOLE_RUN));
  if (!unit?.record) return [];
  const pattern = `${unitFolder(unit.task)}attempt.${unit.record.number}/usage.*`;
  return joinSamples((await site.link.request('op_lines', [id, pattern], { signal })).split('\n'));
}
