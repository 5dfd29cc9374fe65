// Requests to the service.

const READ_PATIENCE_MS = 45_000;
const WRITE_PATIENCE_MS = 15_000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function get(name, parameters = {}, patience = READ_PATIENCE_MS) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return send(`/dashboard/api/${name}?${new URLSearchParams(given)}`, {}, patience);
}

export const post = (path, body) => write("POST", path, body);
export const put = (path, body) => write("PUT", path, body);
export const remove = (path) => write("DELETE", path);

function write(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return send(path, { method, headers, body: JSON.stringify(body) }, WRITE_PATIENCE_MS);
}

async function send(path, options, patience) {
  let response;
  try {
    const signal = AbortSignal.timeout(patience);
    response = await fetch(path, { ...options, cache: "no-store", signal });
    if (response.ok) return await response.json();
  } catch {
    throw new Refusal(0, "the service does not answer");
  }
  const report = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new Refusal(response.status, report.detail ?? `the service answered ${response.status}`);
}
