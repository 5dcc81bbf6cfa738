// One stay on a page. A page is a function that is run again for each change; this keeps its answers and its state.

import { hasCode } from "./api.js";

/** Draws the page again from the answers at hand. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/** Draws it from new answers, as after a change. */
export const refresh = () => dispatchEvent(new Event("refresh"));

export class Visit {
  /** @type {Record<string, string | undefined>} */
  query = {};
  /** @type {Map<string, {answer: Promise<any>, age: number, beats: number, failedBeats?: number, isUsed: boolean}>} */
  #answers = new Map();
  /** @type {Map<string, any>} */
  #state = new Map();
  #leaving = new AbortController();

  /** @param {string[]} path */
  constructor(path) {
    this.path = path;
  }

  /**
   * Asks the API, unless the answer is at hand. It lasts for a number of heartbeats.
   * @param {Resource} resource @param {Query} query
   */
  get(resource, query = {}, beats = 1) {
    return this.keep(resource.url(query).href, beats, (signal) => resource.get(query, signal));
  }

  /**
   * @template T
   * @param {string} key @param {number} beats @param {(signal: AbortSignal) => Promise<T>} load @returns {Promise<T>}
   */
  keep(key, beats, load) {
    const known = this.#answers.get(key);
    const entry = known ?? { answer: load(this.#leaving.signal), age: 0, beats, isUsed: true };
    if (!known) {
      entry.answer.catch((error) => {
        if (hasCode(error, "unreachable")) entry.failedBeats = 0;
        // Each refusal is a line in the audit log.
        if (hasCode(error, "forbidden")) entry.failedBeats = Infinity;
      });
    }
    Object.assign(entry, { beats, isUsed: true });
    this.#answers.set(key, entry);
    return entry.answer;
  }

  /** State that lasts as long as the visit. @template T @param {string} name @param {T} initial @returns {T} */
  state(name, initial) {
    if (!this.#state.has(name)) this.#state.set(name, initial);
    return this.#state.get(name);
  }

  beat() {
    for (const [key, entry] of this.#answers) {
      if (++entry.age >= (entry.failedBeats ?? entry.beats) || !entry.isUsed) this.#answers.delete(key);
      entry.isUsed = false;
    }
  }

  forget() {
    this.#answers.clear();
  }

  leave() {
    this.#leaving.abort();
  }
}
