// Single-key shortcuts. Any control with `data-key` has one.

const switchedOn = document.getElementById("keys-on");
switchedOn.checked = localStorage.getItem("keys") !== "off";
switchedOn.addEventListener("change", () => {
  localStorage.setItem("keys", switchedOn.checked ? "on" : "off");
});

const TEXT_BOX = "textarea, select, input:not([type=checkbox])";

function moveAmongRows(step) {
  const rows = [...document.querySelectorAll(".row-link")];
  const row = rows[Math.max(0, rows.indexOf(document.activeElement) + step)];
  row?.focus({ preventScroll: true });
  row?.closest("tr").scrollIntoView({ block: "nearest" });
}

function inTextBox(event) {
  const box = event.target;
  if (event.key === "Escape") {
    event.preventDefault();
    box.blur();
  } else if (event.key === "Enter" && box.matches("textarea") && !event.shiftKey) {
    event.preventDefault();
    if (box.dataset.enter) document.getElementById(box.dataset.enter).click();
    else box.blur();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches(TEXT_BOX)) return inTextBox(event);
  if (!switchedOn.checked) return;

  const key = event.key.toLowerCase();
  // Someone who is trying keys from the list of them must not decide an item by accident.
  if (key !== "?" && document.querySelector("#keys:popover-open")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (control) {
    event.preventDefault();
    // A key held down would otherwise accept item after item, unread.
    if (event.repeat) return;
    if (control.matches(TEXT_BOX)) {
      control.focus();
      control.select();
    } else {
      control.click();
    }
  } else if (key === "j" || key === "k") {
    moveAmongRows(key === "j" ? 1 : -1);
  }
});
