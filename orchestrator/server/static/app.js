// The server renders everything. A live page fetches itself again, and takes over the parts that have changed.
"use strict";
{
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);
  const main = byId("main");
  const served = new Map(all("[data-part]").map((part) => [part.id, part.outerHTML]));
  const toggled = new Map();
  let stream, timer, fetching = false, stale = false;

  function showTimes() {
    const words = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
    for (const time of all("time")) {
      const moment = new Date(time.dateTime), seconds = (Date.now() - moment) / 1000;
      if (Number.isNaN(seconds)) continue;
      const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [];
      time.title = moment.toLocaleString();
      time.textContent = "clock" in time.dataset ? moment.toLocaleTimeString("en-GB")
        : seconds > 14 * 86400 ? moment.toLocaleDateString(undefined, { dateStyle: "medium" })
        : size ? words.format(-Math.floor(seconds / size), unit) : "just now";
    }
  }

  // What the reader has opened, typed, scrolled or focused stays so.
  function replace(old, part) {
    const active = document.activeElement, inside = old.contains(active);
    const focused = inside && (active.id ? `#${CSS.escape(active.id)}`
      : active.matches("summary") && `#${CSS.escape(active.parentElement.id)} > summary`);
    const kept = [old, ...all("[id]", old)].map((x) => [x.id, x.scrollLeft, x.scrollTop, x.matches("textarea") && x.value]);
    const atEnd = old.scrollHeight - old.scrollTop - old.clientHeight < 40;
    old.replaceWith(part);
    for (const [id, open] of toggled) if (byId(id)) byId(id).open = open;
    for (const [id, left, top, text] of kept) {
      if (left || top) byId(id)?.scrollTo(left, top);
      if (text && byId(id)) byId(id).value = text;
    }
    if (focused) document.querySelector(focused)?.focus({ preventScroll: true });
    if ("tail" in part.dataset && atEnd) part.scrollTop = part.scrollHeight;
    if ("follow" in part.dataset) byId("send").scrollIntoView({ block: "nearest" });
  }

  function showNode() {
    const graph = byId("graph"), node = graph?.querySelector(".current");
    if (node) graph.scrollLeft += node.getBoundingClientRect().left - graph.getBoundingClientRect().left - graph.clientWidth / 3;
  }

  const announced = () => document.querySelector("[data-announce]")?.textContent.trim().slice(0, 300);

  async function refresh() {
    if (fetching) return void (stale = true);
    fetching = true;
    const address = location.href, before = announced();
    try {
      const answer = await fetch(address, { headers: { Accept: "text/html" } });
      if (answer.status === 401) return location.reload();
      byId("offline").hidden = answer.status < 429;
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      if (answer.status <= 400 && address === location.href) takeOver(page);
    } catch {
      byId("offline").hidden = false;
    }
    if (announced() !== before) byId("announcer").textContent = announced();
    // A busy run must not have the page ask without pause.
    setTimeout(() => {
      fetching = false;
      if (stale) { stale = false; refresh(); }
    }, 250);
    watch();
  }

  function takeOver(page) {
    for (const part of all("[data-part]", page)) {
      if (!byId(part.id) || served.get(part.id) === part.outerHTML) continue;
      served.set(part.id, part.outerHTML);
      replace(byId(part.id), part);
      if (part.id === "course") showNode();
    }
    for (const name of ["stream", "every"]) main.dataset[name] = page.getElementById("main").dataset[name] ?? "";
    showTimes();
  }

  // A hidden tab lets go of its stream: a browser has only six connections to a server.
  function watch() {
    clearTimeout(timer);
    const wanted = !document.hidden && main.dataset.stream;
    if (!wanted || stream?.readyState === EventSource.CLOSED) { stream?.close(); stream = null; }
    if (wanted && !stream) {
      const source = stream = new EventSource(wanted);
      for (const name of ["record", "status"]) source.addEventListener(name, refresh);
      source.addEventListener("end", () => { source.close(); refresh(); });
    }
    if (!document.hidden && main.dataset.every) timer = setTimeout(refresh, 1000 * main.dataset.every);
  }
  document.addEventListener("visibilitychange", () => (!document.hidden && main.dataset.every ? refresh() : watch()));

  for (const form of all("form[data-instant]")) {
    let typing;
    const apply = () => {
      const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
      history.replaceState(null, "", query ? `?${query}` : location.pathname);
      refresh();
    };
    form.addEventListener("input", () => { clearTimeout(typing); typing = setTimeout(apply, 150); });
    form.addEventListener("submit", (event) => { event.preventDefault(); apply(); });
  }

  document.addEventListener("click", ({ target }) => {
    const details = target.closest("summary")?.parentElement, say = target.closest("[data-say]");
    if (details?.id) toggled.set(details.id, !details.open);
    if (say) { fill(byId("message"), say.dataset.say); byId("message").focus(); }
    if (target.dataset.copy) copy(target, byId(target.dataset.copy));
  });

  function fill(field, text) {
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true })); // for drafts.js
  }

  // Over plain HTTP a page has no clipboard, except through the selection.
  async function copy(button, code) {
    getSelection().selectAllChildren(code);
    const written = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    button.textContent = byId("announcer").textContent = written || document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  }

  document.addEventListener("change", async ({ target }) => {
    if (target.dataset.explain) byId(target.dataset.explain).textContent = target.selectedOptions[0].title;
    if (target.dataset.into && target.files[0]) fill(byId(target.dataset.into), await target.files[0].text());
  });

  // A second click would be refused, and its refusal would hide that the first was taken.
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.method !== "post") return;
    if (Date.now() - form.dataset.sent < 3000) event.preventDefault();
    form.dataset.sent = Date.now();
  });

  document.addEventListener("keydown", (event) => {
    const { key, target } = event, form = target.closest("form[data-send]"), held = event.ctrlKey || event.metaKey;
    if (form && key === "Enter" && !event.isComposing && target.matches("textarea")
        && (held || (form.dataset.send === "enter" && !event.shiftKey))) {
      event.preventDefault();
      form.querySelector("button.main")?.click();
    }
    if (held || event.altKey || target.matches("input, textarea, select")) return;
    const rows = all("a.row"), at = rows.indexOf(target);
    const next = { "/": byId("search"), j: rows[at + 1], k: rows[Math.max(at - 1, 0)] }[key];
    if (next) { event.preventDefault(); next.focus(); }
  });

  showTimes();
  showNode();
  setInterval(showTimes, 30000);
  if (main.dataset.stream) byId("timeline").scrollTop = byId("timeline").scrollHeight;
  watch();
}
