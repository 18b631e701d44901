import type { Facts } from '../slurm/facts.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { Link, type LinkOptions } from '../transport/link.js';
import { Knowledge } from './state/knowledge.js';

/** One cluster, as every part of the client sees it. */
export class Site {
  readonly link: Link;
  readonly knowledge = new Knowledge();
  readonly note: (text: string) => void;
  /** The latest facts that this process has loaded, if any. */
  facts: Facts | undefined;
  readonly #services = new Map<unknown, unknown>();

  constructor(
    readonly spec: ClusterSpec,
    options: LinkOptions,
  ) {
    this.link = new Link(spec, options);
    this.note = (text) => options.onNote?.(text);
  }

  /** Names the cluster and its root in the laptop's caches. */
  get cacheKey(): string {
    return JSON.stringify([this.spec.ssh ?? this.spec.name, this.spec.root]);
  }

  /** The one object that `make` builds for this site, such as the watcher that all followers share. */
  service<T>(make: (site: Site) => T): T {
    if (!this.#services.has(make)) this.#services.set(make, make(this));
    return this.#services.get(make) as T;
  }

  get place(): { cluster: string; store: string; home: string; facts?: Facts } {
    const { store = '', home = '' } = this.link.greeting ?? {};
    return { cluster: this.spec.name, store, home, facts: this.facts };
  }
}
