import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cleanUpLater } from './cleanup.js';
import { runProcess } from './process.js';
import { repository } from './repository.js';

export async function must(program: string, args: string[], options = {}) {
  const { code, stdout, stderr } = await runProcess(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Installs the working tree into a fresh project outside the checkout, as a tarball or from a git URL. */
export async function installPackage(from: 'tarball' | 'git') {
  const folder = mkdtempSync('/var/tmp/sortie-package-');
  cleanUpLater('file', async () => rmSync(folder, { recursive: true, force: true }));
  // Packing rebuilds dist/, which other tests are running, so it happens in a copy.
  const [copy, project] = [join(folder, 'copy'), join(folder, 'project')];
  const listed = await must('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: repository,
  });
  const deleted = (await must('git', ['ls-files', '-z', '--deleted'], { cwd: repository })).split('\0');
  for (const path of listed.split('\0').filter((each) => !deleted.includes(each))) {
    mkdirSync(dirname(join(copy, path)), { recursive: true });
    cpSync(join(repository, path), join(copy, path));
  }
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$)/.test(name)));
  let source = `git+file://${copy}`;
  if (from === 'git') {
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.org'];
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Copy'],
    ])
      await must('git', [...author, ...args], { cwd: copy });
  } else {
    symlinkSync(join(repository, 'node_modules'), join(copy, 'node_modules'));
    await must('npm', ['pack', '--pack-destination', folder], { cwd: copy, env });
    source = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.tgz')),
    );
  }
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{"type": "module"}');
  await must('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', source], { cwd: project, env });
  return {
    project,
    command: join(project, 'node_modules/.bin/sortie'),
    library: join(project, 'node_modules/sortie/dist/index.js'),
  };
}
