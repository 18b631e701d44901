/** What the agent says when a session has opened. */
export interface Greeting {
  home: string;
  user: string;
  host: string;
  /** The folder under `root` that holds this cluster's runs. Relative paths in operations start here. */
  store: string;
  /** Why the store cannot be used. It is empty when it can. */
  problem: string;
  /** Runs that may need repair: they hold secrets, or have tasks that are not queued yet. */
  attention: string[];
}

export function parseGreeting(lines: string): Greeting {
  const [home = '', user = '', host = '', store = '', problem = '', ...attention] = lines.split('\n');
  return { home, user, host, store, problem, attention: attention.filter(Boolean) };
}
