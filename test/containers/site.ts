// A cluster with both runtimes, a builder and three registries that only its own hosts reach.
import { randomUUID } from 'node:crypto';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { condaEnvironment } from '../support/programs.js';
import { newUser } from '../support/user.js';

/** New each time, so that a search for it cannot find this file. */
export const PASSWORD = `pa55 "word"$x ${randomUUID()}`;
const packages = [
  'podman',
  'buildah',
  'runc',
  'docker-registry',
  'busybox-static',
  'bash-static',
  'apache2-utils',
  'curl',
  'openssl',
];

const DOCKERFILE = `FROM scratch AS bare
COPY busybox /bin/busybox

FROM bare AS small
RUN ["/bin/busybox", "sh", "-c", "/bin/busybox --install -s /bin && mkdir /app && echo small >/flavour"]
ENV FROM_IMAGE=image
WORKDIR /app
ENTRYPOINT ["/bin/sh", "-c", "echo entry $0 in $PWD"]
CMD ["word"]

FROM small AS full
COPY bash-static /bin/bash
RUN echo full >/flavour
`;

const SCRIPT = `set -e
serve() {
  printf 'version: 0.1\\nstorage: {filesystem: {rootdirectory: %s}}\\nhttp: {addr: ":%s"}\\n%s\\n' "$HOME/registry" "$1" "$2" >"registry.$1.yaml"
  docker-registry serve "registry.$1.yaml" </dev/null >"registry.$1.log" 2>&1 &
}
cat >password
htpasswd -Bin ada <password >htpasswd
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout token.key -out token.crt
node ${join(import.meta.dirname, 'token-server.mjs')} </dev/null >tokens.log 2>&1 &
serve 5002 "auth: {token: {realm: 'http://login:5003/token', service: lab, issuer: lab, rootcertbundle: $HOME/token.crt}}"
serve 5000
serve 5001 "auth: {htpasswd: {realm: lab, path: $HOME/htpasswd}}"
cd base
export CONTAINERS_CONF=$PWD/builder.conf
cp /usr/bin/busybox /usr/bin/bash-static .
for name in bare small full; do podman build -q --target $name -t $name . >/dev/null; done
for port in 5000 5001 5002 5003; do curl -so /dev/null --retry 60 --retry-connrefused --retry-delay 1 login:$port; done
for name in bare small full; do podman push -q --tls-verify=false $name login:5000/$name:1; done
podman push -q small oci-archive:small-oci.tar
podman push -q small docker-archive:small-docker.tar:small:1
gzip -1k small-docker.tar`;

export async function startSite() {
  const apptainer = join(await condaEnvironment('apptainer', ['apptainer']), 'bin');
  // Slurm's usual time to clean up after TERM.
  const lab = await startCluster({ packages, slurmConf: ['KillWait=30'] });
  const base = join(lab.home, 'base');
  mkdirSync(base);
  writeFileSync(join(base, 'Dockerfile'), DOCKERFILE);
  writeFileSync(join(base, 'builder.conf'), '[containers]\nnetns = "host"\n[engine]\nruntime = "runc"\n');
  const must = async (script: string, options?: Parameters<TestCluster['sh']>[1]) => {
    const { code, stdout, stderr } = await lab.sh(script, options);
    if (code !== 0) throw new Error(`${script} failed: ${stderr}`);
    return stdout.trim();
  };
  await must(SCRIPT, { input: PASSWORD });
  await must(`PATH=$PATH:${apptainer} apptainer -s build base/small.sif oci-archive:base/small-oci.tar`);

  const podman = [`CONTAINERS_CONF=${base}/builder.conf`, 'podman'];
  const builders = { podman, buildah: [...podman, 'unshare', 'env', 'BUILDAH_RUNTIME=runc', 'buildah'] };

  return {
    lab,
    push: (name: string, tag: string) =>
      must(`${podman.join(' ')} push -q --tls-verify=false ${name} login:5000/${tag}`),
    base,
    must,
    /** Apptainer comes from the prolog, as a module would. Without it, Podman is what is found. */
    async user(runtime: string, cluster = {}) {
      const prolog = runtime === 'podman' ? '' : `export PATH=$PATH:${apptainer}`;
      const container = runtime === 'singularity' ? { runtime } : {};
      const user = await newUser(lab, { cluster: { prolog, container, ...cluster } as object });
      // Builders need the cluster's /etc/containers, so the laptop's commands lead there.
      mkdirSync(join(user.home, 'bin'));
      for (const [name, command] of Object.entries(builders)) {
        const [program, words] = lab.commandOn('login', command);
        const script = `#!/bin/sh\necho "$1" >>"$HOME/builder.log"\nexec ${program} '${words.join("' '")}' "$@"\n`;
        writeFileSync(join(user.home, 'bin', name), script, { mode: 0o755 });
      }
      const SORTIE_BUILDER = runtime === 'podman' ? 'podman' : 'buildah';
      Object.assign(user.env, { PATH: `${user.home}/bin:${process.env.PATH}`, TMPDIR: user.home, SORTIE_BUILDER });
      const file = (job: object) => {
        const name = `job-${crypto.randomUUID().slice(0, 4)}.json`;
        user.write({ [name]: JSON.stringify(job) });
        return name;
      };
      const log = async (id: string) => (await user.sortie(['logs', id])).stdout;
      return {
        ...user,
        file,
        log,
        run: (job: object, more?: object) => user.sortie(['run', file(job)], more),
        submit: async (job: object) => {
          const run = await user.json(['run', '-d', file(job)]);
          if (run.error) throw new Error(run.error.message);
          return run;
        },
        logged: (id: string, text: string) =>
          until(async () => (await log(id)).includes(text), `"${text}" from ${id}`, 40_000),
        take: (name: string) => copyFileSync(join(base, name), join(user.project, name)),
        images: async () => (await must(`ls ${user.root}/lab/images`)).split('\n').filter(Boolean),
      };
    },
  };
}
