import { expect, test } from 'vitest';
import { decodeEvent } from '../../src/protocol/events.js';
import { awkwardTexts } from '../support/awkward-texts.js';
import { newStore } from './store.js';

test('any text in a plan reaches bash unchanged', async () => {
  const store = newStore();
  store.addRun('a', [['exec_word', awkwardTexts]]);
  const { stdout } = await store.run(
    `load_plan runs/a/plan.1; plan_list words exec_word; printf '%s\\0' "\${words[@]}"`,
  );
  expect(stdout.split('\0').slice(0, -1)).toEqual(awkwardTexts);
});

test('any text in an event reaches the client as one line', async () => {
  const store = newStore();
  store.addRun('a', [['exec_word', awkwardTexts]]);
  await store.output(`enter_run "$CTX_STORE/runs/a" 1; enter_unit ''; enter_attempt 2; plan_list words exec_word
    for word in "\${words[@]}"; do record_event note text="$word"; done`);
  const events = store.read('runs/a/events').split('\n').slice(0, -1).map(decodeEvent);
  expect(events).toEqual(awkwardTexts.map((text) => ({ type: 'note', attempt: 2, text: text.replaceAll('\n', ' ') })));
});
