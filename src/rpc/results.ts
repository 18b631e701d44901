// Turns the library's results into JSON. The parent knows each result's type, so nothing needs a tag.

/** Objects with methods stay here, and the parent gets a number for each. */
export class Results {
  readonly #held = new Map<number, object>();
  #lastId = 0;

  encode(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (Buffer.isBuffer(value)) return value.toString('base64');
    if (value instanceof Date) return value.getTime();
    if (Array.isArray(value)) return value.map((item) => this.encode(item));
    if (hasMethods(value)) return { handle: this.hold(value), fields: plainFields(value) };
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(entries.map(([key, item]) => [key, this.encode(item)]));
  }

  hold(value: object): number {
    this.#held.set(++this.#lastId, value);
    return this.#lastId;
  }

  held(id: number): object {
    const value = this.#held.get(id);
    if (!value) throw new Error(`There is no handle ${id}.`);
    return value;
  }

  forget(id: number): void {
    this.#held.delete(id);
  }
}

function hasMethods(value: object): boolean {
  const isInstance = ![Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isInstance || Object.values(value).some((member) => typeof member === 'function');
}

/** Such as a run's id, or a tunnel's port. */
function plainFields(value: object) {
  const isPlain = (field: unknown) => ['string', 'number', 'boolean'].includes(typeof field);
  return Object.fromEntries(Object.entries(value).filter(([, field]) => isPlain(field)));
}
