/**
 * Shell that waits until one of its traps exits. Slurm may signal a child before its parent, and a script that waited
 * for one long `sleep` could then come to its end before its own signal arrives.
 */
export const AWAIT_SIGNAL = 'while :; do sleep 0.2 & wait; done';
