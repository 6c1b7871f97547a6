// Requests to the server, and the state of the connection.

import { localize, t } from "./i18n.js";
import { Observable } from "./observable.js";

const INDEXING_RETRY_MS = 1000;

export const connection = Object.assign(new Observable(), { isLost: false });

export class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Return the successful `Response`. Waits while the server indexes a recording. */
export async function fetchResponse(url, options = {}) {
  for (;;) {
    const response = await fetch(url, options).catch(throwConnectionError);
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({}));
    if (error?.code !== "indexing") {
      const message = localize(error?.message) || t("error.http", { status: response.status });
      throw new ApiError(error?.code ?? "internal", message);
    }
    await sleep(INDEXING_RETRY_MS);
  }
}

export function throwConnectionError(error) {
  throw error.name === "AbortError" ? error : new ApiError("disconnected", t("connection.title"));
}

export async function requestJson(method, url, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const content = method === "GET" ? {} : { headers, body: JSON.stringify(body ?? {}) };
  const response = await fetchResponse(url, { method, signal, ...content });
  return response.json().catch(throwConnectionError);
}

export function getFrameUrl(recordingId, time, width, isThumbnail = false) {
  const query = new URLSearchParams({ time: time.toFixed(3), width, fast: isThumbnail });
  return `/api/recordings/${recordingId}/frame?${query}`;
}
