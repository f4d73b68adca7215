// A list from the service with one entry open.

export class Entries {
  all = [];
  current = null;
  /** The id of the entry that is open, if the service no longer lists it. */
  unlistedId;
  // An answer that was on its way during a decision still lists what was decided.
  #removedId;

  get place() {
    return this.all.findIndex(({ id }) => id === this.current?.id);
  }

  /** While the reviewer is `watching`, the open entry keeps its row even if the service no longer lists it. */
  update(listed, watching) {
    const fresh = listed.filter(({ id }) => id !== this.#removedId);
    this.#removedId = undefined;
    const gone = this.current && !fresh.some(({ id }) => id === this.current.id);
    this.all = gone && watching ? fresh.toSpliced(this.place, 0, this.current) : fresh;
    this.unlistedId = gone && watching ? this.current.id : undefined;
    if (gone && !watching) this.current = null;
    this.current ??= this.all[0] ?? null;
  }

  neighbour(step) {
    return this.all[this.place + step];
  }

  /** Takes the open entry out, and opens the one after it. */
  removeCurrent() {
    const place = this.place;
    this.#removedId = this.current.id;
    this.all = this.all.toSpliced(place, 1);
    this.current = this.all[place] ?? this.all.at(-1) ?? null;
  }
}
