// The container runtimes, in the order that sortie looks for them.

interface Runtime {
  /** remote/runtimes/DRIVER.sh prepares and runs its images. */
  driver: string;
  /** Runtimes with the same format share the images that sortie has prepared. Only `sif` runs a user's .sif file. */
  imageFormat: string;
}

export const runtimes = {
  apptainer: { driver: 'apptainer', imageFormat: 'sif' },
  singularity: { driver: 'apptainer', imageFormat: 'sif' },
  podman: { driver: 'podman', imageFormat: 'podman' },
  enroot: { driver: 'enroot', imageFormat: 'squashfs' },
} as const satisfies Record<string, Runtime>;

export type RuntimeName = keyof typeof runtimes;

export const runtimeNames = Object.keys(runtimes) as RuntimeName[];

export const sifRuntimeNames = runtimeNames.filter((name) => runtimes[name].imageFormat === 'sif');

/** Those that run a user's .sqsh file. enroot comes first, since only it reads the variables and entry point there. */
export const squashfsRuntimeNames: RuntimeName[] = ['enroot', ...sifRuntimeNames];
