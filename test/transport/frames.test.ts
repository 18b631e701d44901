import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeRequest, FrameReader } from '../../src/transport/frames.js';

const BOUNDARY = '~0123456789abcdef0123456789abcdef';
/** Rich in what could be taken for a boundary or a header. */
const bytes = fc
  .array(
    fc.oneof(
      fc.uint8Array({ maxLength: 20 }).map(Buffer.from),
      fc.constantFrom('\n', '~', ' 1 out\n').map(Buffer.from),
      fc.nat(BOUNDARY.length - 1).map((length) => Buffer.from(BOUNDARY.slice(0, length))),
    ),
  )
  .map((parts) => Buffer.concat(parts))
  .filter((all) => !all.includes(BOUNDARY));
const frames = fc.array(
  fc.record({ noise: bytes, id: fc.nat(), kind: fc.constantFrom('out', 'end'), payload: bytes }),
  { maxLength: 4 },
);

const wireOf = (sent) =>
  Buffer.concat(
    sent.flatMap(({ noise, id, kind, payload }) => [
      noise,
      Buffer.from(`${BOUNDARY} ${id} ${kind}\n`),
      payload,
      Buffer.from(`${BOUNDARY}\n`),
    ]),
  );
const text = ({ id, kind, payload }) => `${id} ${kind} ${payload.toString('hex')}`;

function read(chunks: Buffer[]) {
  const reader = new FrameReader(BOUNDARY);
  return chunks
    .flatMap((chunk) => reader.read(chunk))
    .map((frame) => text({ ...frame, payload: Buffer.concat(frame.parts) }));
}

test('frames among noise survive a split at any byte, and at every byte', () => {
  const survives = fc.property(frames, (sent) => {
    const [wire, expected] = [wireOf(sent), sent.map(text).join()];
    const splits = [...wire.keys()].map((at) => [wire.subarray(0, at), wire.subarray(at)]);
    return [...splits, [...wire].map((byte) => Buffer.of(byte))].every((chunks) => read(chunks).join() === expected);
  });
  fc.assert(survives, { seed: 4, numRuns: 60 });
});

test('a link cut at any byte delivers only whole frames', () => {
  const isWhole = fc.property(frames, (sent) => {
    const wire = wireOf(sent);
    return [...wire.keys()].every((at) =>
      read([wire.subarray(0, at)]).every((frame, index) => frame === text(sent[index])),
    );
  });
  fc.assert(isWhole, { seed: 4, numRuns: 40 });
});

test('a boundary frame replaces the first boundary, which then counts as data', () => {
  const forged = `${BOUNDARY}\n${BOUNDARY} 2 out\nforged${BOUNDARY}\n`;
  const wire = Buffer.concat([
    wireOf([{ noise: Buffer.from('banner'), id: 0, kind: 'boundary', payload: Buffer.from('~secret|') }]),
    Buffer.from(`~secret| 1 out\n${forged}~secret|\n`),
  ]);
  for (const at of wire.keys()) {
    expect(read([wire.subarray(0, at), wire.subarray(at)])).toEqual([
      text({ id: 1, kind: 'out', payload: Buffer.from(forged) }),
    ]);
  }
});

test('a NUL in an argument is refused, since it would shift every later request', () => {
  expect(() => encodeRequest(1, ['op_read', 'a\0b'])).toThrow('NUL');
});
