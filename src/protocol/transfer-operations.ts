// The operations that transfer files (remote/agent/listing*.sh, transfer.sh, uploads.sh).
// A listing is gzipped, and starts with its folder.
import { id, idList, number, optional, records, text } from './arguments.js';
import { declareOperations } from './operation.js';
import * as reply from './replies.js';

/** A path with any bytes in it, escaped for `printf %b`. */
const escapedPath = text;
/** Such paths, each ended by an escaped NUL. */
const escapedPaths = text;

export const transferOperations = declareOperations({
  /** A listing of the run's working copies, with the lists that tell which files the run did not make. */
  runFiles: { kind: 'op', idempotent: true, args: { run: id }, reply: reply.bytes },
  /**
   * The same listing, which the session keeps under the name `keep`. The reply is gzipped. Its first record is
   * `whole MILLISECONDS` or `changes MILLISECONDS`, with the time that listing took. The changes are the records that
   * only one of this listing and `base` has. `base` is deleted.
   */
  runFileChanges: { kind: 'op', idempotent: true, args: { run: id, base: id, keep: id }, reply: reply.bytes },
  forgetListings: { kind: 'op', idempotent: true, args: { names: idList }, reply: reply.nothing },
  /** Like `logs`, but first makes the login node drop what it has cached of them. */
  freshLogs: { kind: 'op', idempotent: true, args: { run: id, task: optional(number) }, reply: reply.lines },
  /** A listing of a path as the user wrote it. If that is a folder and `name` is given, of `name` inside it. */
  tree: { kind: 'op', idempotent: true, args: { path: text, name: optional(text) }, reply: reply.bytes },
  /** The files' bytes, one after another, up to the limit. A `stamps` frame then lists the files as they are now. */
  fetch: { kind: 'op', idempotent: true, args: { paths: escapedPaths, limit: number }, reply: reply.bytes },
  /**
   * Sends a part of a file as `piece` frames of these lengths, and then of those that the client tells it. 0 ends it
   * early. The reply is the file's listing entry.
   */
  pieces: {
    kind: 'stream',
    idempotent: true,
    args: { path: escapedPath, from: number, to: number, lengths: idList },
    reply: reply.bytes,
  },
  /** Sends a range of each file as a `piece` frame. The reply is what sha256sum prints for each, up to `to`. */
  tails: {
    kind: 'op',
    idempotent: true,
    args: { files: records({ path: escapedPath, from: number, to: number }) },
    reply: reply.lines,
  },
  /** What sha256sum prints. A file that cannot be read is left out. */
  hashes: { kind: 'op', idempotent: true, args: { paths: escapedPaths }, reply: reply.bytes },
  /** What sha256sum prints for the start of a file. */
  hashStart: { kind: 'op', idempotent: true, args: { path: escapedPath, length: number }, reply: reply.text },
  /** Makes folders and symbolic links. `links` are pairs: the link's target, then its path. It replies with its errors. */
  make: { kind: 'op', idempotent: true, args: { folders: escapedPaths, links: escapedPaths }, reply: reply.lines },
  /**
   * Unpacks a tar archive of `size` bytes. Its standard input is the archive from `offset` on, and is collected in the
   * unfinished upload `partial` first, so that a lost connection leaves no half of a file.
   */
  unpack: {
    kind: 'stream',
    idempotent: true,
    args: { folder: escapedPath, partial: escapedPath, offset: number, size: number },
    reply: reply.nothing,
  },
  /** The size of an unfinished upload. Uploads of other versions, named alike up to the last dot, are deleted. */
  partial: { kind: 'op', idempotent: true, args: { path: escapedPath }, reply: reply.text },
  /** Writes its standard input into an unfinished upload. */
  writeAt: { kind: 'stream', idempotent: true, args: { path: escapedPath, offset: number }, reply: reply.nothing },
  /** Gives a finished upload its name, mode and time of change. */
  place: {
    kind: 'op',
    idempotent: true,
    args: { partial: escapedPath, path: escapedPath, size: number, mode: number, modified: id },
    reply: reply.nothing,
  },
  /**
   * Starts an upload in packs/ with what earlier ones of the same content have brought, and deletes this client's own
   * `earlier` ones. The reply is the size of that on a line, then what sha256sum prints for it; or nothing.
   */
  resumeUpload: { kind: 'op', idempotent: true, args: { file: id, earlier: idList }, reply: reply.text },
  discardUpload: { kind: 'commit', idempotent: true, args: { file: id }, reply: reply.nothing },
  /** Moves a whole upload from packs/ to another path in the store. */
  finishUpload: { kind: 'op', idempotent: false, args: { file: id, size: number, path: id }, reply: reply.nothing },
});
