import { expect, test } from 'vitest';
import { newStore } from './store.js';

test("a process's status gives the numbers asked for, in that order", async () => {
  const script = 'read_process_status numbers $$ PPid Pid; echo "${numbers[0]} $((numbers[1] - $$))"';
  expect(await newStore().output(script)).toBe(`${process.pid} 0`);
});

test('a process that ends while its status is read spoils no later read', async () => {
  // The reads are counted, because bash can miss a child's end. The zombie's status then stays readable.
  const output = await newStore().output(`for _ in {1..200}; do
    sleep 0.001 &
    for ((reads = 0; reads < 1000; reads++)); do read_process_status _ $! ShdPnd || break; done
    read_process name parent _ _ $$ && echo "$name $parent"
  done | uniq -c`);
  expect(output.trim()).toBe(`200 bash ${process.pid}`);
});

test('a shell that has opened many pipes waits for none of their makers', async () => {
  // With a child left, bash would wait for ever for a process whose end it has missed.
  const script = `sleep 60 >/dev/null 2>&1 & child=$!
    disown
    for ((at = 0; at < 1000; at++)); do open_pipe pipe; exec {pipe}>&-; done
    wait
    kill $child && echo prompt`;
  const store = newStore();
  const contenders = await Promise.all([1, 2, 3].map(() => store.run(script)));
  expect(contenders.map(({ stdout }) => stdout)).toEqual(['prompt\n', 'prompt\n', 'prompt\n']);
});

test("a child that ends while a signal's trap runs gives its own exit code", async () => {
  const output = await newStore().output(`mkfifo go
    trap 'echo >go; while is_alive $child; do sleep 0.01; done' USR1
    (
      until [[ $(</proc/$$/wchan) == do_wait ]]; do sleep 0.01; done
      kill -USR1 $$
      read -r <go
      exit 7
    ) &
    child=$!
    wait_for_child $child
    echo $?`);
  expect(output).toBe('7');
});

test('a child gives its exit code in POSIX mode too, which a profile can turn on', async () => {
  const output = await newStore().output(`export POSIXLY_CORRECT=1
    (
      until [[ $(</proc/$$/wchan) == do_wait ]]; do sleep 0.01; done
      exit 7
    ) &
    wait_for_child $!
    echo $?`);
  expect(output).toBe('7');
});

test("exec merges the user's edits with lastpipe off, which would crash bash 4.2", async () => {
  expect(await newStore().output('become_command() { shopt -p lastpipe; }; main_exec none </dev/null')).toBe(
    'shopt -u lastpipe',
  );
});
