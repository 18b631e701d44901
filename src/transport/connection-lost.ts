import { SortieError } from '../core/errors.js';

/** The session ended during a call. Whether the operation ran is unknown. */
export class ConnectionLost extends SortieError {
  constructor(
    readonly stderr: string,
    /** False when the agent never answered in this session. */
    readonly wasOpen: boolean,
    /** The login node did not have the program, so nothing ran. */
    readonly lackedProgram = false,
  ) {
    super('connection_failed', `The connection to the cluster was lost${stderr ? `: ${stderr}` : '.'}`, {
      hint: 'Runs carry on without it. Try again when the network is back.',
    });
  }
}
