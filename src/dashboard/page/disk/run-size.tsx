import type { RunStatus } from '../../../state/types.js';
import type { Sizes } from '../../api-types.js';
import { runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { describeSize } from '../format.js';

/** Counting files is hard on a shared file system, so an open page hardly ever asks again. */
export const MEASURE_EVERY_MS = 60 * 60_000;

/** The run's size as text. It is measured again when the run ends. */
export function RunSize({ run }: { run: RunStatus }) {
  return <Measured key={`${run.attempt} ${run.done}`} run={run} />;
}

function Measured({ run }: { run: RunStatus }) {
  const { value, problem } = usePolled<Sizes>(runPath(run, 'size'), MEASURE_EVERY_MS);
  const [size] = value?.rows ?? [];
  if (!value || !size) return <span title={problem?.message}>{problem ? 'not known' : 'counting…'}</span>;
  return (
    <>
      {describeSize(size)}
      {!run.done && <small>measured at {new Date(value.measuredAt).toLocaleTimeString()}</small>}
    </>
  );
}
