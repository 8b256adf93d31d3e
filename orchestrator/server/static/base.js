// What the sign-in page needs. It runs before the first paint, so that a chosen theme never flashes.
"use strict";
{
  const root = document.documentElement;
  root.classList.add("scripted");
  try { root.dataset.theme = localStorage.theme ?? ""; } catch { /* storage is turned off */ }

  addEventListener("DOMContentLoaded", () => {
    document.getElementById("theme").addEventListener("click", () => {
      const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      const other = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
      root.dataset.theme = other === usual ? "" : other;
      try { localStorage.theme = root.dataset.theme; } catch { /* as above */ }
    });
    const form = document.getElementById("signin");
    if (form) signIn(form);
  });

  function signIn(form) {
    const { next, token } = form.elements;
    try {
      sessionStorage.removeItem("sent"); // the form that led here was not taken, so drafts.js keeps its text
      // The link leads to the page that this tab was on.
      if (next.value === "/") next.value = sessionStorage.next ?? "/";
      sessionStorage.next = next.value;
    } catch { /* as above */ }
    // The link that `serve` prints has the token after the #, which a browser sends nowhere.
    const byLink = () => {
      if (!location.hash.startsWith("#rft_")) return;
      token.value = location.hash.slice(1);
      history.replaceState(null, "", location.pathname);
      form.submit();
    };
    addEventListener("hashchange", byLink); // a tab that is here already loads nothing
    byLink();
  }
}
