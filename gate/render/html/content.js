// Draws the blocks of gate/render/cells.py. Text enters the page only as text nodes, never as markup.
"use strict";

// Returns an element for one cell. To mark quotes, pass `fill(text, index)`, which is called for each paragraph,
// code block and table in turn and returns its nodes. `text` is a part of the cell's string number `index`.
function drawContent(blocks, fill = (text) => [text]) {
  let stringsDrawn = 0;

  function make(className, children) {
    const node = Object.assign(document.createElement("div"), { className });
    for (const child of children) node.append(child);
    return node;
  }

  function drawString(parts) {
    const index = stringsDrawn++;
    const nodes = parts.map(({ kind, text, direction = "ltr" }) =>
      Object.assign(make(`content-${kind}`, fill(text, index)), { dir: direction }),
    );
    return make("content-string", nodes);
  }

  function draw({ kind, name = "", children = [] }) {
    if (kind === "string") return drawString(children);
    return make(`content-${kind}`, [make("content-name", [name]), make("content-body", children.map(draw))]);
  }

  return make("content", blocks.map(draw));
}
