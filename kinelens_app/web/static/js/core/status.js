// Polls the server for jobs and for changes that other tabs or programs made.

import { connection, requestJson, sleep } from "./api.js";
import { Observable } from "./observable.js";

const POLL_INTERVAL_MS = 1000;
const ACTIVE_STATES = new Set(["queued", "running"]);

/** `jobs` is newest first. Subscribers receive the jobs that have just finished. */
export const jobQueue = Object.assign(new Observable(), { jobs: [] });
export const projectChanges = new Observable();

let changeToken = null;
let hasDeferredChange = false;
let requestCount = 0;

export function isActive(job) {
  return ACTIVE_STATES.has(job?.state);
}

function getDismissalKey(job) {
  return `dismissed:${job.id}:${job.finished_at}`;
}

export function isUnseenFailure(job) {
  return job?.state === "failed" && !localStorage.getItem(getDismissalKey(job));
}

/** The job stays in the list of jobs, but no screen reports its failure again. */
export function dismissFailure(job) {
  localStorage.setItem(getDismissalKey(job), "true");
  jobQueue.notify([]);
}

/** The job that has all fields of `filter`: an active one, else the newest. */
export function findJob(filter) {
  const matches = jobQueue.jobs.filter((job) =>
    Object.entries(filter).every(([name, value]) => job[name] === value),
  );
  return matches.findLast(isActive) ?? matches[0];
}

export async function startJob(request) {
  await requestJson("POST", "/api/jobs", request);
  await refreshStatus();
}

/** `command` is "cancel" or "retry". */
export async function controlJob(job, command) {
  await requestJson("POST", `/api/jobs/${job.id}/${command}`);
  await refreshStatus();
}

export async function refreshStatus() {
  const requestIndex = ++requestCount;
  const status = await requestJson("GET", "/api/status");
  if (requestIndex !== requestCount) return;
  const activeIds = new Set(jobQueue.jobs.filter(isActive).map((job) => job.id));
  const jobs = status.jobs.toSorted((a, b) => b.created_at - a.created_at);
  const finishedJobs = jobs.filter((job) => activeIds.has(job.id) && !isActive(job));
  if (JSON.stringify(jobs) !== JSON.stringify(jobQueue.jobs)) {
    jobQueue.jobs = jobs;
    jobQueue.notify(finishedJobs);
  }
  hasDeferredChange ||= changeToken !== null && changeToken !== status.change_token;
  hasDeferredChange ||= finishedJobs.length > 0 || connection.isLost;
  changeToken = status.change_token;
  if (connection.isLost) connection.update({ isLost: false });
  // A reload under a form or a drag would give it a revision that the user has not seen.
  if (hasDeferredChange && !document.querySelector("dialog[open]:not(.live), [data-dragging]")) {
    hasDeferredChange = false;
    projectChanges.notify();
  }
}

export async function pollStatus() {
  for (;;) {
    await sleep(POLL_INTERVAL_MS);
    await refreshStatus().catch((error) => {
      if (error.code === "disconnected" && !connection.isLost) connection.update({ isLost: true });
    });
  }
}
