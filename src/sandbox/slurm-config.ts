// The lines of Slurm's config files.
import { type ClusterOptions, nodes, userName } from './cluster-options.js';

export const slurmConf = (options: ClusterOptions) => [
  `ClusterName=${options.name}`,
  'SlurmctldHost=login',
  `SlurmUser=${userName}`,
  `SlurmdUser=${userName}`,
  'AuthInfo=cred_expire=10',
  'StateSaveLocation=/run/cluster/slurm',
  'SlurmdSpoolDir=/run/local/slurmd',
  'SlurmctldPidFile=/run/local/slurmctld.pid',
  'SlurmdPidFile=/run/local/slurmd.pid',
  'SlurmctldLogFile=/run/cluster/log/slurmctld.log',
  'SlurmdLogFile=/run/cluster/log/slurmd-%n.log',
  'ProctrackType=proctrack/linuxproc',
  'TaskPlugin=task/none',
  'JobAcctGatherType=jobacct_gather/linux',
  'MpiDefault=none',
  'MailProg=/bin/true',
  'SelectType=select/cons_tres',
  'SelectTypeParameters=CR_Core_Memory',
  'DefMemPerCPU=256',
  'SlurmdParameters=config_overrides',
  'SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=2,bf_interval=2',
  'PreemptType=preempt/partition_prio',
  'PreemptMode=REQUEUE',
  'ReturnToService=2',
  'KillWait=5',
  'GresTypes=gpu',
  ...nodes.map(({ name, cpus, memoryMb, gpus, features }) =>
    [
      `NodeName=${name} CPUs=${cpus} RealMemory=${memoryMb}`,
      ...(gpus.length > 0 ? [`Gres=${gpus.map((gpu) => `gpu:${gpu}`).join(',')}`] : []),
      ...(features.length > 0 ? [`Features=${features.join(',')}`] : []),
    ].join(' '),
  ),
  'PartitionName=main Nodes=ALL Default=YES MaxTime=1-00:00:00 PriorityTier=2 PreemptMode=OFF',
  'PartitionName=gpu Nodes=gpu[01-02] MaxTime=04:00:00 PriorityTier=2 PreemptMode=OFF',
  'PartitionName=scavenge Nodes=ALL PriorityTier=1',
  ...(options.accounting ? accountingConf : []),
];

const accountingConf = [
  'AccountingStorageType=accounting_storage/slurmdbd',
  'AccountingStorageHost=login',
  'AccountingStorageTRES=gres/gpu',
  'AccountingStorageEnforce=associations,limits,qos',
];

export const gresConf = [
  'NodeName=gpu01 Name=gpu Type=a100 File=/run/cluster/dev/gpu[0-3]',
  'NodeName=gpu02 Name=gpu Type=a100 File=/run/cluster/dev/gpu[0-1]',
  'NodeName=gpu02 Name=gpu Type=v100 File=/run/cluster/dev/gpu[2-3]',
];

export const slurmdbdConf = [
  'DbdHost=login',
  `SlurmUser=${userName}`,
  'PidFile=/run/local/slurmdbd.pid',
  'LogFile=/run/cluster/log/slurmdbd.log',
  'StorageType=accounting_storage/mysql',
  'StorageHost=127.0.0.1',
  'StorageUser=root',
];
