export type {
  Allocation,
  CallOptions,
  Check,
  Cluster,
  ConnectOptions,
  Endpoint,
  ExecOptions,
  ExecResult,
  ListOptions,
  LogOptions,
  NodeJob,
  PullOptions,
  RetryOptions,
  Run,
  SubmitOptions,
  Transfer,
  TransferOptions,
  Tunnel,
  UpOptions,
} from './client/api.js';
export type {
  Failure,
  Plan,
  Progress,
  ResultRow,
  RunKind,
  RunState,
  RunStatus,
  TaskStatus,
  Usage,
  UsageSample,
  Worker,
} from './client/types.js';
export { type Clusters, connect, connectAll, submit } from './connect.js';
export { type ErrorCode, SortieError } from './errors.js';
export type { NodeInfo, PartitionInfo } from './slurm/facts.js';
export type { ClusterConfig, Command, Dockerfile, Duration, Group, Job, SshConfig } from './spec/types.js';
