// The server as the calculator's source. Addresses are relative, so a proxy can put the page under any path.
import { start } from "./calculator.js";
import { byId } from "./elements.js";

const SECONDS_TO_WAIT = 10;
let token = "";

async function ask(path, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const signal = AbortSignal.timeout(1000 * SECONDS_TO_WAIT);
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal };
  const response = await fetch(`api/${path}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null); // a proxy's error page is no JSON
  if (answer && response.status === 401) return signIn().then(() => ask(path, body));
  if (answer && [200, 422].includes(response.status)) return answer;
  const failure = signal.aborted ? `did not answer within ${SECONDS_TO_WAIT} seconds` : "did not answer";
  const withdrawal = response?.status === 503 && answer?.detail;
  throw new Error(`${withdrawal || `The calculator's server ${failure}.`} Try again, or tell whoever runs it.`);
}

function signIn() {
  byId("sign-in").hidden = false;
  byId("refused").textContent = token ? "That token was not accepted." : "";
  byId("token").focus();
  return new Promise((resolve) => byId("sign-in").addEventListener("submit", resolve, { once: true }));
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim().replace(/[^ -~]/g, "?"); // a header can hold nothing else
  byId("sign-in").hidden = true;
});

start({
  model: () => ask("model"),
  risk: (patient) => ask("risk", patient),
  fingerprint: async () => (await ask("health")).fingerprint,
});
