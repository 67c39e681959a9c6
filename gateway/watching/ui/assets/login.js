// Calls to the gateway, and the credentials that go with them. A password is kept only until the page is left.

import {element} from "./parts.js";

let authorization = sessionStorage.getItem("authorization");

export class LoginNeeded extends Error {
  constructor({message, challenges}, hadCredentials) {
    super(hadCredentials ? message : "");
    this.challenges = challenges.join("\n");
  }
}

export const hasCredentials = () => Boolean(authorization);

export function useCredentials(value) {
  authorization = value;
  if (value?.startsWith("Bearer ")) sessionStorage.setItem("authorization", value);
  else sessionStorage.removeItem("authorization");
}

export async function call(path, method = "GET") {
  const sent = authorization;
  const response = await fetch(`/ui/api/${path}`, {method, headers: sent ? {Authorization: sent} : {}});
  if (response.status === 401) {
    useCredentials(null);
    throw new LoginNeeded(await response.json(), Boolean(sent));
  }
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function loginForm(refusal, onCredentials) {
  const problem = element("p", {className: "problem", role: "alert"}, refusal.message);
  const takesNames = refusal.challenges.includes("Basic ");
  const name = element("input", {autocomplete: "username"});
  const secret = element("input", {type: "password", required: true, autocomplete: "current-password"});
  const provider = refusal.challenges.match(/x_redirect_server="([^"]+)", x_token_server="([^"]+)"/);

  function finish(value) {
    useCredentials(value);
    onCredentials();
  }

  function submit(event) {
    event.preventDefault();
    const pair = String.fromCharCode(...new TextEncoder().encode(`${name.value}:${secret.value}`));
    if (name.value) finish(`Basic ${btoa(pair)}`);
    else if (/^[!-~]+$/.test(secret.value.trim())) finish(`Bearer ${secret.value.trim()}`);
    else problem.textContent = "That is not a token or an API key.";
  }

  async function askProvider() {
    window.open(provider[1], "_blank", "noopener");
    try {
      let answer = {nextUri: provider[2]};
      while (answer.nextUri && problem.isConnected) answer = await (await fetch(answer.nextUri)).json();
      if (answer.token) finish(`Bearer ${answer.token}`);
      else problem.textContent = answer.error;
    } catch {
      problem.textContent = "The login did not finish. Try again.";
    }
  }

  return element("form", {className: "card login", onsubmit: submit},
    element("h1", {}, "Sign in"),
    provider && element("button", {type: "button", onclick: askProvider}, "Use your identity provider"),
    takesNames && element("label", {}, "Name (leave empty for a token)", name),
    element("label", {}, takesNames ? "Password, token or API key" : "Token", secret),
    element("button", {className: "primary"}, "Sign in"),
    problem);
}
