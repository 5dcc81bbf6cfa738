// Calls the JSON API.

export class ApiError extends Error {
  /** @param {Failure} failure */
  constructor({ code, error, hint }) {
    super(error);
    this.code = code;
    this.hint = hint;
  }
}

/** @param {unknown} error @param {string} code */
export const hasCode = (error, code) => error instanceof ApiError && error.code === code;

/** Leaves out what is empty. @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** A whole number that JavaScript would round stays text. @type {(key: string, value: any, context?: any) => any} */
const exactly = (_, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value;

/** A route. Names go in the query, because browsers and proxies rewrite a path with `..` or `%2F` in it. */
export class Resource {
  /** @param {string} path @param {Query} names */
  constructor(path, names = {}) {
    this.path = path;
    this.names = names;
  }

  /** @param {string} rest @param {Query} names */
  at(rest, names = {}) {
    return new Resource(`${this.path}/${rest}`, { ...this.names, ...names });
  }

  /** @param {Query} query */
  url(query = {}) {
    // From the origin, since a page's own address may hold a password, which fetch refuses.
    return new URL(`api/v1/${this.path}${queryText({ ...this.names, ...query })}`, location.origin + location.pathname);
  }

  /** @param {Query} query @param {AbortSignal} [signal] */
  get(query = {}, signal) {
    return request(this.url(query), { signal });
  }

  /** @param {"POST" | "PUT" | "DELETE"} method @param {object} [body] */
  change(method, body) {
    return request(this.url(), { method, body: JSON.stringify(body), headers: { "content-type": "application/json" } });
  }
}

/** @param {URL} url @param {RequestInit} options @returns {Promise<any>} */
async function request(url, options) {
  let response;
  let answer;
  try {
    response = await fetch(url, options);
    answer = JSON.parse(await response.text(), exactly);
  } catch {
    // No answer, or a proxy's page in its place.
  }
  if (answer && response?.ok) return answer;
  if (answer?.code) throw new ApiError(answer);
  const hint = options.method ? "the change may have been made all the same, so look before you try again" : null;
  throw new ApiError({ code: "unreachable", error: "the broker does not answer", hint });
}

/** @param {string} path */
export const api = (path) => new Resource(path);

/** @param {"queue" | "topic" | "subscription" | "connection" | "job"} kind @param {string | number} name */
export const one = (kind, name) => new Resource(`${kind}s/-`, { [kind]: name });
