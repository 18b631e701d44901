// Shell commands that use a known amount of memory.

export const holdMemory = (megabytes: number, seconds: number) =>
  `python3 -c 'import time; held = b"x" * (${megabytes} << 20); time.sleep(${seconds})'`;

/** Six processes share 150 MB. */
export const FORKS = `python3 -c 'import os, time
held = b"x" * (150 << 20)
for _ in range(5):
    if os.fork() == 0:
        time.sleep(3)
        os._exit(0)
for _ in range(5): os.wait()'`;
