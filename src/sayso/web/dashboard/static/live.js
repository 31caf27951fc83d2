// Follows the server's events. A browser gives a host six connections, so one tab listens for all.

import { request, tell } from "./server.js";

const RETRY_MS = 1000;
const SILENCE_MS = 40_000; // the server pings every 15 s
const tabs = new BroadcastChannel("events");

export function follow(signal) {
  tabs.onmessage = ({ data }) => data.name && !signal.aborted && tell(data.name, data.detail);
  if (navigator.locks) {
    navigator.locks.request("events", { signal }, () => lead(signal)).catch(() => {});
    tabs.postMessage({});
  } else {
    lead(signal); // locks need HTTPS or loopback
  }
}

async function lead(signal) {
  let isLive = null;
  const pass = (name, detail) => {
    if (name === "line") isLive = detail;
    tell(name, detail);
    if (navigator.locks) tabs.postMessage({ name, detail });
  };
  tabs.onmessage = () => isLive !== null && tabs.postMessage({ name: "line", detail: isLive });
  while (!signal.aborted) {
    await listen(signal, pass).catch(() => {});
    if (signal.aborted) return;
    pass("line", false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function listen(signal, pass) {
  const silent = new AbortController();
  const reply = await request("/api/events", { signal: AbortSignal.any([signal, silent.signal]) });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const watchdog = setTimeout(() => silent.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const messages = (rest + value).split(/\r?\n\r?\n/);
    rest = messages.pop();
    for (const message of messages) {
      const name = message.match(/^event: (.*)$/m)?.[1];
      if (name === "hello") pass("line", true);
      if (name === "event") pass("event", JSON.parse(message.match(/^data: (.*)$/m)[1]));
    }
  }
}
