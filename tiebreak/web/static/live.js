// Live progress. While an element has `data-refresh`, the page is fetched again after that many
// seconds, and each `data-live` region that has changed is replaced.

const offline = document.getElementById("offline");

async function refresh() {
  const response = await fetch(location.href);
  // Signed out, or the job is gone: the server's page says which.
  if (response.redirected || response.status === 404) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(fresh.id);
    if (!shown || shown.isEqualNode(fresh)) continue;
    const focused = shown.contains(document.activeElement) && document.activeElement.id;
    shown.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

// A page that is slow to make, such as a search of a large job, is asked for less often.
let took = performance.getEntriesByType("navigation")[0]?.responseEnd ?? 0;
for (let asker; (asker = document.querySelector("[data-refresh]"));) {
  const pause = Math.max(asker.dataset.refresh * 1000, Math.min(took * 5, 60_000));
  await new Promise((wake) => setTimeout(wake, pause));
  if (document.hidden) continue;
  const started = performance.now();
  offline.hidden = await refresh().then(
    () => true,
    () => false,
  );
  took = performance.now() - started;
}
