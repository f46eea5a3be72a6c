// What the forms do beyond plain HTML.

let sentAt = -Infinity;

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  const isDouble = event.target.method === "post" && event.timeStamp - sentAt < 2000;
  if (isDouble || (question && !confirm(question))) event.preventDefault();
  else sentAt = event.timeStamp;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change] select")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-fill]");
  if (button) button.form.elements[button.dataset.fill].value = button.value;
});

// A long text opens at its first highlight.
for (const text of document.querySelectorAll(".passage .text")) {
  const mark = text.querySelector("mark");
  if (mark && mark.offsetTop > text.clientHeight - 40) text.scrollTop = mark.offsetTop - 60;
}
