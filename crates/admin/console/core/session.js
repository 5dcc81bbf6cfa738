// Who is looking, and the broker's state and clock as last heard.

import { api, hasCode } from "./api.js";

const PATIENCE_MS = 10_000;

export const session = {
  /** @type {Caller} */
  me: { user: null, role: "client" },
  /** None on a standby, and for a caller who may not see it. @type {Status | null} */
  status: null,
  clockOffsetMs: 0,
};

export const isOperator = () => session.me.role === "operator";
export const isViewer = () => session.me.role !== "client";

/** By the broker's clock, from which all its times come. */
export const now = () => Date.now() + session.clockOffsetMs;

export async function updateSession() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  session.me = await api("me").get({}, signal);
  const onStandby = (/** @type {unknown} */ error) => (hasCode(error, "unavailable") ? null : Promise.reject(error));
  session.status = isViewer() ? await api("status").get({}, signal).catch(onStandby) : null;
  if (session.status) session.clockOffsetMs = session.status.now_ms - Date.now();
}
