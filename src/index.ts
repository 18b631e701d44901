export { type Clusters, connect, connectAll, submit } from './api/connect.js';
export type {
  Allocation,
  CallOptions,
  CancelOptions,
  Check,
  Cluster,
  ConnectOptions,
  Endpoint,
  ExecOptions,
  ExecResult,
  ExtendOptions,
  LabelOptions,
  ListOptions,
  LogOptions,
  MeasureOptions,
  NodeJob,
  PullOptions,
  RetryOptions,
  Run,
  SubmitOptions,
  Transfer,
  TransferOptions,
  Tunnel,
  UpOptions,
} from './api/types.js';
export { type ErrorCode, SortieError } from './core/errors.js';
export type { NodeInfo, PartitionInfo } from './slurm/facts.js';
export type { ClusterConfig, Command, Dockerfile, Duration, Group, Job, SshConfig } from './spec/types.js';
export type {
  DiskSize,
  DiskUsage,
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
} from './state/types.js';
