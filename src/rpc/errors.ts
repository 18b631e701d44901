// A SortieError crosses the pipe as a JSON-RPC error whose data holds its code and its hint.
import { createJSONRPCErrorResponse, type JSONRPCErrorException, type JSONRPCID } from 'json-rpc-2.0';
import { type ErrorCode, SortieError } from '../index.js';

/** The first of the codes that JSON-RPC leaves to servers. */
const SERVER_ERROR = -32000;

export function toErrorResponse(id: JSONRPCID, thrown: unknown) {
  const { message, code, hint } = thrown instanceof SortieError ? thrown : asInternalError(thrown);
  return createJSONRPCErrorResponse(id, SERVER_ERROR, message, { code, hint });
}

/** The error that one of the parent's own functions raised. */
export function fromErrorResponse({ message, data }: JSONRPCErrorException): Error {
  const stated: { code: ErrorCode; hint: string | null } | undefined = data;
  return stated ? new SortieError(stated.code, message, { hint: stated.hint ?? undefined }) : new Error(message);
}

function asInternalError(thrown: unknown): SortieError {
  const text = thrown instanceof Error ? thrown.message : String(thrown);
  return new SortieError('internal', `Something went wrong inside sortie: ${text}`, {
    hint: "This is a bug in sortie, unless an argument has the wrong type. Check the call's arguments.",
  });
}
