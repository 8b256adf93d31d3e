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
    // The link that `serve` prints has the token after the #, which a browser sends nowhere.
    const form = document.getElementById("signin");
    if (form && location.hash.startsWith("#rft_")) {
      form.elements.token.value = location.hash.slice(1);
      history.replaceState(null, "", location.pathname);
      form.submit();
    }
  });
}
