import { FileChangedError } from './file-changed.js';
import { BLOCK, LINK, type PackedFile, UNTRUSTED } from './packed-file.js';
import { finishHash, isGone, readChunks, startHash, unreadable } from './read.js';

// This writer is hand-written because it checks each file's hash while it streams. A file that is edited during the
// upload then fails the pack, and never reaches the cluster under the id of its old content.

const NAME_BYTES = 100;
const MAX_OCTAL = 8 ** 11 - 1;
const ZEROS = Buffer.alloc(2 * BLOCK);
const BLANK_HEADER = blankHeader();

/**
 * An archive in GNU's format, which keeps names as bytes whatever the cluster's locale.
 * `locate` gives an entry's content, or the file to read it from.
 */
export function* tarPieces(entries: PackedFile[], locate: (entry: PackedFile) => Buffer | string): Generator<Buffer> {
  for (const entry of entries) {
    const name = Buffer.from(entry.path);
    const target = entry.mode === LINK ? Buffer.from(entry.content) : undefined;
    if (target && target.length >= NAME_BYTES) yield* longText('K', target);
    if (name.length >= NAME_BYTES) yield* longText('L', name);
    yield header(typeOf(entry), name, entry, target);
    if (entry.size === 0) continue;
    const content = locate(entry);
    if (typeof content === 'string') yield* readVerified(entry, content);
    else yield content;
    yield padding(entry.size);
  }
  yield ZEROS;
}

/** A path that ends in a slash is a folder's. Only an export has such entries. */
function typeOf({ mode, path }: PackedFile): string {
  if (mode === LINK) return '2';
  return path.endsWith('/') ? '5' : '0';
}

function* readVerified(entry: PackedFile, source: string): Generator<Buffer> {
  const hash = startHash();
  try {
    for (const chunk of readChunks(source, entry.size)) {
      hash.update(chunk);
      yield chunk;
    }
  } catch (error) {
    if (!isGone(error) && (error as NodeJS.ErrnoException).code !== 'EISDIR') throw unreadable(source, error);
  }
  if (finishHash(hash) === entry.content) return;
  // The cache in memory shares this entry: the next snapshot reads the file even if its `stat` is unchanged.
  entry.ctimeMs = UNTRUSTED;
  throw new FileChangedError(entry.path);
}

/** GNU tar's entry for a link target (K) or a name (L) that is too long for the header. */
function* longText(type: 'K' | 'L', text: Buffer): Generator<Buffer> {
  const size = text.length + 1;
  yield header(type, Buffer.from('././@LongLink'), { mode: 0, size, time: 0 });
  yield Buffer.concat([text], size + padding(size).length);
}

function padding(size: number): Buffer {
  return ZEROS.subarray(0, (BLOCK - (size % BLOCK)) % BLOCK);
}

function header(
  type: string,
  name: Buffer,
  facts: Pick<PackedFile, 'mode' | 'size' | 'time'>,
  target?: Buffer,
): Buffer {
  const block = Buffer.from(BLANK_HEADER);
  name.copy(block, 0, 0, NAME_BYTES);
  writeOctal(block, 100, 7, facts.mode);
  writeLarge(block, 124, facts.size);
  writeLarge(block, 136, facts.time);
  block[156] = type.charCodeAt(0);
  target?.copy(block, 157, 0, NAME_BYTES);
  let sum = 0;
  for (let at = 0; at < BLOCK; at++) sum += block[at] as number;
  writeOctal(block, 148, 6, sum);
  return block;
}

function blankHeader(): Buffer {
  const block = Buffer.alloc(BLOCK);
  writeOctal(block, 108, 7, 0); // owner
  writeOctal(block, 116, 7, 0); // group
  block.fill(' ', 148, 156); // the checksum counts its own field as spaces
  block.write('ustar  ', 257);
  return block;
}

function writeLarge(block: Buffer, offset: number, value: number): void {
  if (value <= MAX_OCTAL) writeOctal(block, offset, 11, value);
  else {
    block[offset] = 0x80; // marks a binary number
    block.writeBigUInt64BE(BigInt(value), offset + 4);
  }
}

function writeOctal(block: Buffer, offset: number, digits: number, value: number): void {
  block[offset + digits] = 0;
  for (let at = offset + digits - 1, left = value; at >= offset; at--, left = Math.floor(left / 8)) {
    block[at] = 0x30 + (left % 8);
  }
}
