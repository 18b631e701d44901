export interface Check {
  name: string;
  ok: boolean;
  detail: string;
  hint: string | null;
}

export interface NodeJob {
  slurmId: string;
  user: string;
  name: string;
  state: string;
}
