// Conveniences only: every page and form works without this script.

const PAUSE_BETWEEN_UPDATES_MS = 150;
const PAUSE_AFTER_FAILURE_MS = 3000;
const COPIED_MS = 2000;
/** The server answers within 25 seconds even if nothing has changed. */
const LONGEST_SILENCE_MS = 35_000;

const TIME_FORMATS = {
  clock: { hour: "numeric", minute: "2-digit" },
  day: { month: "short", day: "numeric" },
  minute: { dateStyle: "medium", timeStyle: "short" },
  full: { dateStyle: "medium", timeStyle: "medium" },
};

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/**
 * The server writes times in UTC.
 * @param {ParentNode} root
 */
function showLocalTimes(root) {
  for (const element of root.querySelectorAll("[data-format], [data-title]")) {
    const time = new Date(element.getAttribute("datetime") ?? element.getAttribute("data-time") ?? "");
    const format = /** @type {keyof typeof TIME_FORMATS | null} */ (element.getAttribute("data-format"));
    const text = time.toLocaleString([], /** @type {Intl.DateTimeFormatOptions} */ (TIME_FORMATS[format ?? "full"]));
    if (format) element.textContent = text + (element.getAttribute("data-suffix") ?? "");
    else element.setAttribute("title", text);
  }
}

/**
 * Pages on plain HTTP have no clipboard, except on loopback. There the text is left selected.
 * @param {Element} button
 */
async function copy(button) {
  const [text, label] = [button.previousElementSibling, button.lastElementChild];
  if (!text || !label) return;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    label.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(text);
    label.textContent = "Selected";
  }
  await pause(COPIED_MS);
  label.textContent = "Copy";
}

/**
 * Replaces only what differs, so that focus, selection and scrolling survive.
 * @param {Node} shown
 * @param {Node} fresh
 */
function updateChildren(shown, fresh) {
  const children = [...fresh.childNodes];
  for (const [index, child] of children.entries()) {
    const old = shown.childNodes[index];
    if (!old) shown.appendChild(child);
    else if (old.cloneNode().isEqualNode(child.cloneNode())) updateChildren(old, child);
    else old.replaceWith(child);
  }
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
}

/**
 * The server answers `data-next` with the same page, once the task has changed.
 * @param {HTMLElement} live
 */
async function follow(live) {
  const page = document.body.dataset;
  page.connection = "live";
  for (let next = live.dataset.next; next; ) {
    try {
      const url = new URL(next, location.href);
      // Without it the server answers at once, which shows that it is back.
      if (page.connection === "lost") url.searchParams.delete("seen");
      const response = await fetch(url, { signal: AbortSignal.timeout(LONGEST_SILENCE_MS) });
      if (response.status === 429 || response.status >= 500) throw new Error(response.statusText);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(live.id);
      if (!fresh) {
        // A reload would lose what is being typed. Sending it keeps it, even across a new sign-in.
        if (![...document.querySelectorAll("textarea")].some((box) => box.value)) return location.reload();
        page.connection = "lost";
        return;
      }
      page.connection = "live";
      showLocalTimes(fresh);
      next = fresh.dataset.next;
      updateChildren(live, fresh);
      await pause(PAUSE_BETWEEN_UPDATES_MS);
    } catch {
      page.connection = "lost";
      await pause(PAUSE_AFTER_FAILURE_MS);
    }
    // Browsers allow six connections to a host, and tabs in the background must not hold them all.
    while (document.hidden) await pause(PAUSE_BETWEEN_UPDATES_MS);
  }
}

/**
 * Shows a step's title at once, where the browser's own tooltip takes a second and never comes on a touch screen.
 * @param {Element} chart
 */
function explainSteps(chart) {
  const tip = chart.appendChild(Object.assign(document.createElement("div"), { className: "tip" }));
  for (const title of chart.querySelectorAll("title")) {
    const step = title.parentElement;
    title.remove();
    step?.addEventListener("pointerenter", () => {
      const [plot, column] = [chart.getBoundingClientRect(), step.children[0].getBoundingClientRect()];
      tip.textContent = title.textContent;
      const fitsAfter = column.right + tip.offsetWidth < plot.right;
      tip.style.left = `${Math.max(0, (fitsAfter ? column.right : column.left - tip.offsetWidth) - plot.left)}px`;
    });
  }
}

/**
 * Tells the server the zone of each time that was picked.
 * @param {HTMLFormElement} form
 */
function addOffsets(form) {
  for (const time of form.querySelectorAll("input")) {
    if (time.type !== "datetime-local" || !time.value) continue;
    form[`${time.name}.offset`].value = new Date(time.value).getTimezoneOffset();
  }
}

/**
 * The controls whose values are kept for a form that meets an ended sign-in, each under a name that outlasts the page.
 * @param {HTMLFormElement} form
 */
function draftControls(form) {
  const controls = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, select, textarea")]);
  const kept = controls.filter((control) => !["password", "file"].includes(control.type) && !control.hasAttribute("data-secret"));
  const isChoice = (/** @type {HTMLInputElement} */ control) => ["checkbox", "radio"].includes(control.type);
  return kept.map((control) => ({ control, key: `${control.name} ${isChoice(control) ? control.value : ""}` }));
}

/**
 * Holds what was typed until the next page, in this tab only.
 * @param {HTMLFormElement} form
 */
function keepDraft(form) {
  const values = Object.fromEntries(draftControls(form).map(({ control: { value, checked }, key }) => [key, { value, checked }]));
  sessionStorage.setItem("draft", JSON.stringify({ action: form.getAttribute("action"), values }));
}

/** Carries a draft through the sign-in page that says that it was not sent, and back into its form. */
function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem("draft") ?? "null");
  sessionStorage.removeItem("draft");
  if (draft && document.querySelector("[name=unsent]")) return sessionStorage.setItem("draft", JSON.stringify({ ...draft, isUnsent: true }));
  const form = draft?.isUnsent && [...document.forms].find((each) => each.method === "post" && each.getAttribute("action") === draft.action);
  if (!form?.querySelector(".field")) return;
  for (const { control, key } of draftControls(form)) Object.assign(control, draft.values[key]);
  document.getElementById("restored")?.removeAttribute("hidden");
}

showLocalTimes(document);
restoreDraft();
for (const element of document.querySelectorAll("[data-without-script]")) element.remove();
document.querySelectorAll(".chart").forEach(explainSteps);

document.getElementById(location.hash.slice(1))?.focus({ preventScroll: true });
// Makes a reload fetch the page, instead of sending its form again.
history.replaceState(null, "", location.pathname + location.search);

for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));

// A second press would make a second key, or use up a link and then say that it is used.
addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  addOffsets(form);
  if (form.method === "post" && form.closest(".frame")) keepDraft(form);
  if (event.submitter?.role === "switch") event.submitter.ariaChecked = event.submitter.getAttribute("value");
  setTimeout(() => (form.ariaBusy = null), PAUSE_AFTER_FAILURE_MS);
});

const composer = /** @type {HTMLTextAreaElement | null} */ (document.querySelector(".composer textarea"));
composer?.focus({ preventScroll: true });
composer?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.form?.requestSubmit();
});

const live = document.getElementById("live");
if (live) follow(live);
