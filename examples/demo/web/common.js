// What the form and the shows both need.

export const $ = selector => document.querySelector(selector);

export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

// post never throws: a server that is gone or frozen gives status 0.
export async function post(path, fields, options = {}) {
  try {
    const body = new URLSearchParams(fields);
    const response = await fetch(path, { method: 'POST', body, signal: AbortSignal.timeout(20_000), ...options });
    return { ok: response.ok, status: response.status, ...await response.json() };
  } catch {
    return { ok: false, status: 0, detail: 'the demo server does not answer' };
  }
}

// onPress runs action once for a double click, and not while it still runs.
export function onPress(button, action) {
  button.onclick = async event => {
    event.preventDefault();
    if (event.detail === 2 || button.ariaDisabled === 'true') return;
    if (button.form && !button.form.reportValidity()) return;
    button.ariaDisabled = 'true';
    try {
      await action();
    } finally {
      button.ariaDisabled = 'false';
    }
  };
}

export function duration(seconds) {
  const minutes = Math.ceil(seconds / 60);
  if (minutes % 60 === 0) return `${minutes / 60} h`;
  if (minutes > 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes > 2 ? `${minutes} min` : `${Math.ceil(seconds)} s`;
}

// clockTime is the time in so many seconds, with its date unless that is today.
export function clockTime(seconds) {
  const time = new Date(Math.round(Date.now() / 1000 + seconds) * 1000);
  const date = time.toDateString() === new Date().toDateString() ? {} : { month: 'short', day: 'numeric' };
  return time.toLocaleString('en', { ...date, hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}

// describe turns the server's answer into a sentence or two.
export function describe({ detail, code, retry_after }) {
  const sentence = `${detail[0].toUpperCase()}${detail.slice(1)}.`;
  if (code === 'locked') return `${sentence} Try again at ${clockTime(retry_after)}.`;
  if (code === 'rate_limited') return `${sentence} Try again in ${duration(retry_after)}.`;
  return sentence;
}
