// Every operation that the client can ask of the agent. The build generates the agent's dispatch table from this list,
// and fails unless remote/agent has a function for each operation that takes these arguments under these names.
import {
  choice,
  commands,
  each,
  flag,
  id,
  idList,
  number,
  optional,
  records,
  steps,
  taskOrAll,
  text,
} from './arguments.js';
import { diskOperations } from './disk-operations.js';
import { imageOperations } from './image-operations.js';
import { type ArgumentsOf, declareOperations } from './operation.js';
import * as reply from './replies.js';
import { transferOperations } from './transfer-operations.js';

/** A pack that `write` requests have just put under packs/, by its temporary name. */
const upload = { file: id, size: number };

/** Runs, or single tasks, whose children are meant. */
const parents = records({ run: id, task: taskOrAll });

/** Where a command is to run. An external job has no `run`, and then `command` is the command itself. */
const execTarget = {
  run: optional(id),
  slurmId: id,
  hetGroup: optional(number),
  host: id,
  role: optional(number),
  nodeRank: optional(number),
  submission: optional(number),
  attempt: optional(number),
  task: optional(number),
  command: each(text),
};

export const operations = declareOperations({
  // The connection and the cluster (remote/agent/session.sh, check.sh, slurm-queries.sh)

  /** Does nothing. Its answer shows that the session has opened. */
  hello: { kind: 'op', idempotent: true, args: {}, reply: reply.nothing },
  /** Deletes sortie's folder on the login node, and fails with `conflict` if other sessions use it. It ends the session. */
  logOut: { kind: 'op', idempotent: false, args: {}, reply: reply.nothing },
  /** A session inside this one, for another process on the laptop when sshd allows no more sessions. */
  session: { kind: 'stream', idempotent: false, args: { bootScript: text }, reply: reply.nothing },
  /** What `cluster check` tests, as lines of `NAME<tab>STATUS<tab>TEXT`. It also runs where Slurm is missing. */
  checkSite: { kind: 'op', idempotent: true, args: { root: text }, reply: reply.text },
  /** Runs Slurm queries. `@SCRIPT@` stands for a script to try sbatch with, and `=@USER@` for the user's name. */
  facts: { kind: 'op', idempotent: true, args: { commands }, reply: reply.commandResults },
  /** For each job, `#job ID` and scontrol's answer, or `#forgotten ID`. It stops when the controller does not answer. */
  lookup: {
    kind: 'op',
    idempotent: true,
    args: { jobs: records({ run: optional(id), slurmId: id }) },
    reply: reply.text,
  },
  /** sacct's rows, in the body. `none` means that the site keeps no accounting. */
  accounting: {
    kind: 'op',
    idempotent: true,
    args: { options: each(text) },
    reply: reply.outcome('ok', 'none', 'failed'),
  },
  /** The same with `usageColumns`, and after `ok` the cluster's time. */
  usage: {
    kind: 'op',
    idempotent: true,
    args: { withSteps: flag, options: each(text) },
    reply: reply.outcome('ok', 'none', 'failed'),
  },

  // Submitting (remote/agent/submit.sh)

  /** Those of the packs that the store does not have, and the word `unfinished` if it holds any unfinished upload. */
  lacking: { kind: 'op', idempotent: true, args: { packs: each(id) }, reply: reply.lines },
  /** Makes runs and hands them to Slurm. Sent again, it finds what was done and does the rest. */
  submit: {
    kind: 'commit',
    idempotent: true,
    args: {
      steps: steps({
        upload,
        /** The same in every copy of this request, and in no other. Of two retries of a run, only one is submitted. */
        token: { token: id },
        /** Only one run may have this key. `replaces` is an ended run that has it now. */
        key: { hash: id, replaces: optional(id) },
        /** Begins a run. The steps up to the next `run` belong to it. */
        run: { run: id, submission: number },
        /** Fails unless `path` exists on the cluster. `subject` names it in the error. */
        link: { subject: text, path: text },
        /** The run works in this folder, which must exist unless it is to be made. */
        remote: { path: text, make: flag },
        /** Brings that folder up to date with the submission's snapshot. `project` tells one project from another. */
        sync: { submission: number, project: id },
        file: { name: id, content: text },
        /** The submission's record, which is stored with the login node's time. */
        round: { submission: number, json: text },
        secrets: { content: text },
        /** For `here`: the caller's environment, as NUL-ended items that are escaped for `printf %b`. */
        environment: { submission: number, items: text },
        /** Like `file`, for one that only its owner may read. */
        secret: { name: id, content: text },
        journal: { lines: text },
        packs: { packs: idList },
        /** Unpacks this pack as the run's `attached` folder. */
        attach: { pack: id },
        /** The run needs this folder of the store to be built on the login node first. */
        built: { run: id, folder: id },
      }),
    },
    reply: reply.outcome(
      'queued', // The body is a report, as from `inspect`.
      'missing', // PACK...: the store lacks these.
      'existing', // RUN: it has the key, so nothing was submitted.
      'build', // RUN FOLDER: call `build` with this folder, and submit again.
      'again', // An earlier copy of this request is taking the run back.
      'refused', // RUN CHUNK: the body is Slurm's refusal.
      'unreached', // RUN: the controller did not answer. The body is sbatch's last complaint.
      'unrecorded', // RUN: the job's id could not be stored, so the job was cancelled.
    ),
  },
  /** A file's absolute path, a NUL, and its first bytes. The path is as the user wrote it. */
  readScript: { kind: 'op', idempotent: true, args: { path: text, limit: number }, reply: reply.bytes },
  /** Runs a setup on the login node, with its output going to the client. */
  build: { kind: 'stream', idempotent: false, args: { folder: id, submission: number }, reply: reply.nothing },

  // Reading runs (remote/agent/evidence.sh, watch.sh, details.sh, files.sh). src/state parses the reports.

  /**
   * A report on runs. A ref is `id:ID`, `name:SLUG`, `slurm:NUMBER` or `newest:`.
   * `brief` leaves out the tasks of a sweep that has a summary. `detail` adds parameters, the description and usage.
   */
  inspect: {
    kind: 'op',
    idempotent: true,
    args: { depth: choice('brief', 'full', 'detail'), refs: each(id) },
    reply: reply.text,
  },
  /** A brief report on a selection. The filter is a name's slug, or for `matching` some text in run.json or the journal. */
  list: {
    kind: 'op',
    idempotent: true,
    args: { selection: choice('recent', 'all', 'name', 'live', 'matching'), filter: optional(text) },
    reply: reply.text,
  },
  /** The rows of the listing that may be of jobs with this name. */
  jobsNamed: { kind: 'op', idempotent: true, args: { name: text }, reply: reply.lines },
  /**
   * Runs the `request`, which is an operation and its arguments, and keeps its reply under the name `keep`. It answers
   * with the difference from the reply that it kept as `base`. It then deletes that one, and those in `discard`.
   */
  difference: {
    kind: 'op',
    idempotent: true,
    args: { base: optional(id), keep: id, discard: idList, request: each(text) },
    reply: reply.text,
  },
  /** Sends an `evidence` frame with whatever is new. The client tells it `add ID [logs]` and `drop ID`. */
  watch: { kind: 'stream', idempotent: true, args: {}, reply: reply.nothing },
  /** `SIZE PATH` for every log, as `wc -c` prints it. */
  logs: { kind: 'op', idempotent: true, args: { run: id, task: optional(number) }, reply: reply.lines },
  /** The file's size on a line, then its last lines. */
  tail: { kind: 'op', idempotent: true, args: { path: text, lines: number }, reply: reply.bytes },
  /** `FILE:LINE` for each line of the run's small files that match the patterns. */
  lines: { kind: 'op', idempotent: true, args: { run: id, patterns: each(id) }, reply: reply.lines },
  /** `PATH:JSON` for each of these `job.S.json` files, whose paths start with the run's id. */
  descriptions: { kind: 'op', idempotent: true, args: { paths: each(id) }, reply: reply.lines },
  /** `FILE:LINE` for the run's results. One that is too large is only named, as `#large FILE`. */
  results: { kind: 'op', idempotent: true, args: { run: id }, reply: reply.text },
  /** Enough of the end of each log to show why it failed. */
  ends: { kind: 'op', idempotent: true, args: { paths: each(text) }, reply: reply.nulEndedTexts },
  /** Less comes back at the end of the file, and nothing if the file is missing. */
  read: { kind: 'op', idempotent: true, args: { path: text, offset: number, length: number }, reply: reply.bytes },
  /** -1 for a file that is missing. */
  sizes: { kind: 'op', idempotent: true, args: { paths: each(text) }, reply: reply.numbers },
  /** Makes the login node drop what it has cached of the files that the runs' nodes write. */
  refresh: { kind: 'op', idempotent: true, args: { runs: each(id) }, reply: reply.nothing },

  // Changing runs (remote/agent/control.sh, repair.sh, remove.sh)

  /**
   * One scancel for all targets. An external job has no `run`, and a damaged run no `submission`.
   * For a whole run, the agent adds the Slurm ids that the run has on record. `lines` go into its journal first.
   */
  cancel: {
    kind: 'commit',
    idempotent: true,
    args: {
      targets: records({
        run: optional(id),
        submission: optional(number),
        task: taskOrAll,
        slurmIds: idList,
        lines: optional(id),
      }),
    },
    reply: reply.nothing,
  },
  /** The children that Slurm has and that have not ended, as `RUN/SLURM_ID`. It does not use the shared listing. */
  liveChildren: { kind: 'op', idempotent: true, args: { parents }, reply: reply.lines },
  /** Cancels those children, and answers with them. The runs can submit no more until they are retried. */
  cancelChildren: { kind: 'commit', idempotent: true, args: { parents }, reply: reply.lines },
  /** Adds the `pruned` lines to each run's journal. A sweep that had ended goes back on the live list. */
  prune: { kind: 'commit', idempotent: true, args: { runs: records({ run: id, lines: id }) }, reply: reply.nothing },
  /** Works out again what these submissions wait for, and tells Slurm. */
  renewDependencies: {
    kind: 'commit',
    idempotent: true,
    args: { waiters: records({ run: id, submission: number }) },
    reply: reply.nothing,
  },
  /** For tasks of a packed sweep. Their workers find the request in the journal. */
  signalTasks: {
    kind: 'commit',
    idempotent: false,
    args: { run: id, name: id, tasks: records({ submission: number, task: number }) },
    reply: reply.nothing,
  },
  /** `unit` is the folder under runs/ of a run or a task. An external job has none. */
  signal: {
    kind: 'op',
    idempotent: false,
    args: { name: id, submission: number, targets: records({ unit: optional(id), slurmId: optional(id) }) },
    reply: reply.nothing,
  },
  /**
   * Keeps what Slurm said, since Slurm forgets. Unless `place` is `live`, the run then leaves the live list and its
   * secrets are deleted. `part` is a job of a pipeline, and `top` any other run.
   * A `parent` has ended and has live children, so it loses its secrets but stays on the list.
   */
  finalize: {
    kind: 'commit',
    idempotent: true,
    args: {
      runs: records({
        run: id,
        submission: number,
        place: choice('top', 'part', 'parent', 'live'),
        lines: text,
        summary: text,
        state: id,
      }),
    },
    reply: reply.nothing,
  },
  /** Takes a damaged run off the live list, unless Slurm still has a job of it. */
  finalizeDamaged: { kind: 'commit', idempotent: true, args: { run: id }, reply: reply.nothing },
  /** Puts finalized runs back on the live list. */
  reopen: { kind: 'commit', idempotent: true, args: { runs: each(id) }, reply: reply.nothing },
  /** Ends a run that must not start any more, and adds the lines to its journal. */
  abandon: {
    kind: 'commit',
    idempotent: true,
    args: { run: id, submission: number, lines: text },
    reply: reply.nothing,
  },
  /** Adds the lines to the run's journal, and keeps the chunks that are not queued from ever being queued. */
  closeChunks: {
    kind: 'commit',
    idempotent: true,
    args: { run: id, submission: number, lines: text },
    reply: reply.nothing,
  },
  /** Releases a pipeline's first job, which its submitter has left held. */
  openGate: { kind: 'commit', idempotent: true, args: { run: id, submission: number }, reply: reply.nothing },
  /** Queues the chunks that are not queued yet. With `inDoubt`, Slurm may have the next one already. */
  feed: {
    kind: 'commit',
    idempotent: true,
    args: { run: id, inDoubt: flag },
    reply: reply.outcome(
      'fed',
      'unchanged',
      'refused', // Waiting for room will not help. The body is Slurm's refusal.
      'damaged', // The run's plan is gone.
    ),
  },
  /** Cancels a job that Slurm queued twice, unless it is the one that the run has on record. */
  dropDuplicate: { kind: 'commit', idempotent: true, args: { run: id, slurmId: id }, reply: reply.nothing },
  /**
   * Deletes ended runs, and whatever only they used. `check` deletes nothing, and answers as `delete` would.
   * `submission` is the one that has ended, or 0 for a damaged run. `top` is the run itself, or its pipeline.
   * It fails if a run is in use or labelled `keep`. A filter has `olderThanSeconds`, even if that is 0, and then it
   * leaves out those and the recent ones instead.
   * The reply has `TOP<tab>REASON` for each run that was left out, and `<tab>TEXT` for other notes.
   */
  remove: {
    kind: 'commit',
    idempotent: true,
    args: {
      mode: choice('check', 'delete'),
      olderThanSeconds: optional(number),
      runs: records({ run: id, submission: number, top: id }),
    },
    reply: reply.lines,
  },

  // Working inside a job (remote/agent/exec.sh, terminal.sh, ports.sh)

  /** Starts a step in the job. In one of sortie's runs, the step then waits for its `execRequest`. */
  exec: { kind: 'stream', idempotent: false, args: execTarget, reply: reply.nothing },
  /** The same for a second ssh that has a terminal: writes the script that it runs, and lasts until it is stopped. */
  terminal: { kind: 'stream', idempotent: false, args: execTarget, reply: reply.nothing },
  /** Prints something if the second ssh of that `terminal` call has reached this login node. */
  terminalJoined: { kind: 'op', idempotent: false, args: { call: number }, reply: reply.text },
  /** Gives the waiting `calls` their command and today's code, as plan lines. `missing` names packs. */
  execRequest: {
    kind: 'op',
    idempotent: false,
    args: { run: id, submission: number, calls: idList, lines: text, packs: idList, uploads: records(upload) },
    reply: reply.outcome('written', 'missing', 'over'),
  },
  /** Runs a command on the login node. */
  login: { kind: 'stream', idempotent: false, args: { command: each(text) }, reply: reply.nothing },
  /** Ctrl-C for the command of an `exec` or `login` call. The host is `login` for the latter. */
  interrupt: { kind: 'op', idempotent: false, args: { call: number, host: id }, reply: reply.nothing },
  /** Keeps an allocation from being released as idle, until the call is stopped. */
  keepInUse: { kind: 'op', idempotent: true, args: { run: id }, reply: reply.nothing },
  /**
   * A TCP connection, made from a step on `node`, or without one from the login node. It prints `+` once connected.
   * Without `host`, it connects to wherever that machine listens on the port.
   */
  dial: {
    kind: 'stream',
    idempotent: true,
    args: {
      run: optional(id),
      slurmId: optional(id),
      hetGroup: optional(number),
      node: optional(id),
      host: optional(id),
      port: number,
    },
    reply: reply.nothing,
  },
  /** The public half of the SSH host key that all of the user's jobs share. It is made when first needed. */
  hostKey: { kind: 'commit', idempotent: true, args: {}, reply: reply.text },

  ...transferOperations,
  ...imageOperations,
  ...diskOperations,
});

export type SubmitStep = ArgumentsOf<typeof operations.submit>['steps'][number];
