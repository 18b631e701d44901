// The program behind the Python package. It serves the library to its parent as JSON-RPC 2.0, one message a line, on
// file descriptor 3. Stdin, stdout and stderr stay the user's, for ssh's prompts and for `shell`.
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from 'json-rpc-2.0';
import { toErrorResponse } from './errors.js';
import { LibraryServer } from './server.js';
import { exitLeavingTerminal, keepBlocking } from './shared-stdio.js';

// These reach the whole process group, and are the parent's to act on. Node would open its debugger at SIGUSR1.
for (const signal of ['SIGINT', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2']) process.on(signal, () => {});

keepBlocking(process.stdout);
keepBlocking(process.stderr);

const pipe = new Socket({ fd: 3 });
const send = (message: unknown) => void pipe.write(`${JSON.stringify(message)}\n`);
// Errors go to the parent, and are not printed here.
const quiet = { errorListener: () => {} };
const peer = new JSONRPCServerAndClient(new JSONRPCServer(quiet), new JSONRPCClient(send), quiet);
peer.server.mapErrorToJSONRPCErrorResponse = toErrorResponse;

const server = new LibraryServer(peer.client);
peer.addMethod('call', (params) => server.call(params));
peer.addMethod('get', (params) => server.get(params));
peer.addMethod('abort', (params) => server.abort(params));
peer.addMethod('release', (params) => server.release(params));

const lines = createInterface({ input: pipe });
lines.on('line', (line) => void peer.receiveAndSend(JSON.parse(line)));
// A broken pipe also closes.
lines.on('error', () => {});
// The pipe closes when the parent ends, however it ends.
pipe.on('close', () => void server.shutDown().finally(exitLeavingTerminal));
