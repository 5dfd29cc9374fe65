// Requests to the service.

const PATIENCE_MS = 45_000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function get(name, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return send(`/dashboard/api/${name}?${new URLSearchParams(given)}`);
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function send(path, options) {
  let response;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    throw new Refusal(0, "the service does not answer");
  }
  if (response.ok) return response.json();
  const report = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new Refusal(response.status, report.detail ?? `the service answered ${response.status}`);
}
