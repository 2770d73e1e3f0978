// Keys press the Review tab's buttons, unless they are being typed in a field.
const BUTTONS = { a: "accept", r: "reject", u: "undo", j: "next", k: "previous", n: "next-page", p: "previous-page" };

document.addEventListener("keydown", (event) => {
  const editor = document.querySelector("#wording input, #wording textarea");
  if (!editor?.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === editor && ["Enter", "Escape"].includes(event.key)) {
    setTimeout(() => editor.blur());
  } else if (!event.target.matches("textarea, input:not([type=radio], [type=checkbox], [type=range])")) {
    const key = event.key.toLowerCase();
    if (key === "e") editor.focus();
    // A key that is held down would decide on questions that no one has read, or move on after it is let go.
    else if (event.repeat && ("aru".includes(key) || turns.length)) return;
    else if (key in BUTTONS) document.getElementById(BUTTONS[key]).click();
    else return;
    event.preventDefault();
  }
});

new MutationObserver(() => {
  const card = document.querySelector(".card.current:not([data-shown])");
  card?.setAttribute("data-shown", "");
  card?.scrollIntoView({ block: "nearest" });
}).observe(document.documentElement, { childList: true, subtree: true });
