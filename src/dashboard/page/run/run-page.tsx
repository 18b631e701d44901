import { useMemo } from 'preact/hooks';
import { Document, isScalar, visit } from 'yaml';
import type { RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { Notice } from '../components/notice.js';
import { Empty, Loading } from '../components/placeholders.js';
import { State } from '../components/state.js';
import { type Address, linkTo, linkToComparison, navigate } from '../data/address.js';
import { type RunKey, runPath } from '../data/api.js';
import { usePolled } from '../data/poll.js';
import { Results } from '../sweep/results.js';
import { Sweep } from '../sweep/sweep.js';
import { Actions } from './actions.js';
import { Children } from './children.js';
import { Attempts, Details, Groups } from './details.js';
import { Log } from './log.js';
import { Pipeline } from './pipeline.js';
import { Usage } from './usage.js';
import { Why } from './why.js';

export function RunPage({ runKey, address, listed }: { runKey: RunKey; address: Address; listed: RunStatus[] }) {
  const { value: run, problem } = usePolled<RunStatus>(runPath(runKey), 1000);
  if (problem?.code === 'not_found' || (problem && !run)) {
    return (
      <div class="card">
        <Empty title={problem.message}>
          <a href={linkTo({})}>See all runs</a>
        </Empty>
      </div>
    );
  }
  if (!run) {
    return (
      <div class="card">
        <Loading what={runKey.id} lines={6} />
      </div>
    );
  }
  const isOwn = run.kind !== 'foreign';
  return (
    <>
      {problem && problem.code !== 'closed' && <Notice title="This is the last known state" problem={problem} />}
      <div class="run-head">
        <div>
          <h1>{run.name}</h1>
          <State state={run.state} />
          {run.keep && (
            <span class="tag" title="sortie rm leaves it alone">
              keep
            </span>
          )}
          <p>
            <span class="mono">{run.id}</span> · {isOwn ? run.kind : 'job'} on {run.cluster}
            {!isOwn && ', submitted without sortie'}
          </p>
          {run.note && <p class="note">{run.note}</p>}
        </div>
        <span class="run-buttons">
          {isOwn && (
            <button type="button" onClick={() => navigate(linkToComparison(run))}>
              Compare
            </button>
          )}
          <Actions run={run} />
        </span>
      </div>
      <Why run={run} />
      <div class="run-body">
        <div>
          {run.jobs && <Pipeline run={run} />}
          <Children run={run} listed={listed} />
          {run.tasks ? (
            <Sweep run={run} tasks={run.tasks} address={address} />
          ) : (
            <>
              {run.usage && <Usage run={run} usage={run.usage} />}
              <Log run={run} address={address} />
              {isOwn && run.done && <Results run={run} address={address} />}
            </>
          )}
        </div>
        <aside>
          {run.command && (
            <Card title="Command">
              <pre class="job command">{run.command}</pre>
            </Card>
          )}
          <Details
            run={run}
            submitter={
              isOwn ? undefined : listed.find((each) => each.cluster === run.cluster && each.children.includes(run.id))
            }
          />
          <Groups run={run} />
          <Attempts run={run} />
          {run.job && <Submitted job={run.job} />}
        </aside>
      </div>
    </>
  );
}

function Submitted({ job }: { job: object }) {
  const text = useMemo(() => {
    const yaml = new Document(job);
    visit(yaml, {
      Seq(_, list) {
        list.flow = list.items.every(isScalar);
      },
    });
    return yaml.toString({ lineWidth: 0, flowCollectionPadding: false });
  }, [job]);
  return (
    <Card title="Job as submitted">
      <pre class="job">{text}</pre>
    </Card>
  );
}
