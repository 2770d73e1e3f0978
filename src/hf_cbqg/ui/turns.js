// One request at a time: requests that are sent together can overtake each other.
const turns = []; // The first is under way.

function takeTurn(...inputs) {
  return new Promise((resolve) => {
    turns.push(() => resolve(inputs));
    if (turns.length === 1) turns[0]();
  });
}

function endTurn() {
  turns.shift();
  turns[0]?.();
}
