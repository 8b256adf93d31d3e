// What is typed into a form stays in this tab until the server has taken it. So it outlasts signing in again,
// a refusal, a reload and the Stop button.
"use strict";
try {
  const store = sessionStorage;
  const keyOf = (form) => `draft ${location.pathname}${location.search} ${form.dataset.draft}`;
  const fieldsOf = (form) => [...form.elements].filter((x) => x.name && x.matches("textarea, select, input:not([type=hidden])"));
  const held = (field) => (field.type === "checkbox" ? "checked" : "value");

  function keep(form) {
    const values = fieldsOf(form).map((field) => [field.name, field[held(field)]]);
    try {
      store.setItem(keyOf(form), JSON.stringify(Object.fromEntries(values)));
    } catch {
      store.removeItem(keyOf(form)); // it is too large, and an older one must not come back in its place
    }
  }

  function restore(form) {
    const values = JSON.parse(store.getItem(keyOf(form))) ?? {};
    for (const field of fieldsOf(form).filter(({ name }) => name in values)) {
      const value = values[field.name];
      if (field.options && ![...field.options].some((option) => option.value === value)) continue;
      field[held(field)] = value;
      if (value && field.closest("form details")) field.closest("details").open = true;
    }
  }

  // The server answers a form that it has taken with a redirect.
  if (store.sent && performance.getEntriesByType("navigation")[0]?.redirectCount) store.removeItem(store.sent);
  store.removeItem("sent");
  store.removeItem("next");
  for (const form of document.querySelectorAll("form[data-draft]")) restore(form);

  document.addEventListener("input", ({ target }) => target.form?.dataset.draft && keep(target.form));
  document.addEventListener("submit", ({ target, submitter }) => {
    if (target.id === "signout") store.clear();
    if (!target.dataset.draft) return;
    keep(target);
    if (submitter?.name !== "stop") store.sent = keyOf(target);
  });
} catch { /* storage is turned off */ }
