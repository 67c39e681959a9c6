// Chooses the view for the address, and keeps it fresh while the page is seen.

import {call, hasCredentials, loginForm, LoginNeeded, useCredentials} from "./login.js";
import {element, fill} from "./parts.js";
import {listView, queryView, sparkView} from "./views.js";

const POLL_MILLIS = 1000;
const [main, navigation, account, notice] =
  ["main", "nav", "#account", "#notice"].map(name => document.querySelector(name));
let view = null;
let timer = null;

function report(error) {
  if (error instanceof LoginNeeded) {
    view = null;
    [navigation, account].forEach(part => fill(part));
    main.replaceChildren(loginForm(error, open));
  }
  notice.hidden = !error || error instanceof LoginNeeded;
  notice.textContent = error instanceof TypeError ? "The gateway cannot be reached." : error?.message;
}

async function refresh() {
  const refreshed = view;
  let [hasMore, problem] = [true, null];
  try {
    if (refreshed && !document.hidden) hasMore = await refreshed.refresh();
  } catch (error) {
    problem = error;
  }
  if (view !== refreshed || !view) return;
  report(problem);
  clearTimeout(timer);
  if (hasMore) timer = setTimeout(refresh, POLL_MILLIS);
}

function signOut() {
  useCredentials(null);
  open();
}

async function open() {
  let me;
  try {
    me = await call("me");
  } catch (error) {
    return report(error);
  }
  const path = location.pathname;
  const id = path.match(/^\/ui\/queries\/(\w+)$/)?.[1];
  const isSpark = path === "/ui/spark";
  const link = (href, label, isCurrent) => element("a", {href, ariaCurrent: isCurrent ? "page" : null}, label);
  fill(navigation, link("/ui", "Queries", !isSpark), me.isAdmin && link("/ui/spark", "Spark", isSpark));
  fill(account, me.name, hasCredentials() && element("button", {onclick: signOut}, "Sign out"));
  view = id ? queryView(id, refresh, report) : isSpark ? sparkView() : listView(refresh);
  main.replaceChildren(view.element);
  refresh();
}

// Links change the view in place, since loading the page again would lose a password.
document.addEventListener("click", event => {
  const link = event.target.closest("a");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    history.pushState(null, "", link.href);
    open();
  }
});
document.addEventListener("visibilitychange", refresh);
window.addEventListener("popstate", open);
open();
