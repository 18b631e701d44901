// The operations on container images (remote/agent/images.sh, image-build.sh, registry.sh).
import { choice, each, flag, id, number, optional, text } from './arguments.js';
import { declareOperations } from './operation.js';
import * as reply from './replies.js';

export const imageOperations = declareOperations({
  /** Two lines: the runtime that was given or found, if any, and the machine's architecture. */
  imageSite: { kind: 'op', idempotent: true, args: { runtime: optional(id), prolog: text }, reply: reply.lines },
  /** Two lines: the real path of an image file of the user's, and its size and time of change. */
  imageFile: { kind: 'op', idempotent: true, args: { path: text }, reply: reply.text },
  /** Keeps `rm` from deleting the image until a run uses it. Prints the image's path in the store, if it is ready. */
  holdImage: { kind: 'op', idempotent: true, args: { lease: id, key: id }, reply: reply.text },
  /** Ends the lease once a run that names it is queued, or the client has gone. */
  endLease: { kind: 'op', idempotent: true, args: { lease: id }, reply: reply.nothing },
  /** Makes the image that the nodes run. `size` is given for a source that was uploaded into the store. */
  image: {
    kind: 'stream',
    idempotent: true,
    args: {
      key: id,
      runtime: optional(id),
      prolog: text,
      sourceKind: choice('registry', 'archive', 'sif'),
      source: text,
      size: optional(number),
      plainHttp: flag,
      /** `USER:PASSWORD` */
      registryLogin: optional(text),
      /** Names a request to make it anew. The request is met once, however often it is sent. */
      rebuild: optional(id),
      variables: each(text),
    },
    reply: reply.nothing,
  },
  /** The response, then a line with the server's address and curl's exit code. A config keeps logins out of `ps`. */
  askRegistry: { kind: 'op', idempotent: true, args: { curlConfig: text }, reply: reply.text },
  /** The files with the registry logins that the user has made on the cluster. */
  registryLogins: { kind: 'op', idempotent: true, args: {}, reply: reply.nulEndedTexts },
});
