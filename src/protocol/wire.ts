// The messages of a session, other than operations. docs/architecture.md describes their framing.

/** Requests that the agent's main loop handles itself, in the order that they arrive. */
export const controlRequests = [
  'open', // ROOT DEBUG SLURM_CLUSTER: finds the store, and answers with a `hello` frame.
  'ping',
  'write', // SIZE PATH anew|append, followed by that many bytes for the file.
  'feed', // SIZE, followed by that many bytes for a command's standard input.
  'confirm', // Asks for a `confirmed` frame, which shows that all before it has arrived.
  'tell', // LINE: for a stream operation to read.
  'credit', // Lets a stream operation send one more frame.
  'stop',
] as const;

export type ControlRequest = (typeof controlRequests)[number];

/** What the agent sends. */
export const frameKinds = [
  'boundary', // The first frame: the text that encloses all later ones.
  'lacking', // The login node does not have the program, so nothing ran.
  'hello', // Lines: home, user, host, store, why the store cannot be used, then the runs that need attention.
  'trace', // Under SORTIE_DEBUG: the path of the agent's trace.
  'beat',
  'confirmed',
  'out', // An operation's standard output.
  'end', // An operation's exit status on a line, then its standard error.
  'note', // Progress, for the user.
  'evidence',
  'stamps',
  'piece',
  // Those of a command whose three streams are attached to the client:
  'stdout',
  'stderr',
  'fed',
  'exit',
] as const;

export type FrameKind = (typeof frameKinds)[number];

/** Each side shows this often that it is alive. */
export const HEARTBEAT_SECONDS = 4;

/** The agent ends when it has heard nothing for this long. */
export const CLIENT_SILENCE_SECONDS = 25;
