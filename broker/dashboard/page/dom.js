// Text reaches the page only as text nodes. The page's policy makes anything else throw.

export const byId = (id) => document.getElementById(id);

// Children that are false, null or undefined are left out.
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child || child === 0));
  return parent;
}

export function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

// Leaves equal text alone, so that a selection survives and a screen reader stays quiet.
export function setText(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text;
}

// The same for elements.
export function update(parent, children) {
  if (children.length !== parent.children.length) {
    parent.replaceChildren(...children);
    return;
  }
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (old.isEqualNode(child)) return;
    if (old.cloneNode().isEqualNode(child.cloneNode()) && old.tagName === "TR") {
      update(old, [...child.children]);
    } else {
      old.replaceWith(child);
    }
  });
}

// The cluster's sentences have commands and settings in backquotes.
export function prose(tag, sentence) {
  const parts = sentence.split(/`([^`]*)`/);
  return element(tag, {}, ...parts.map((part, at) => (at % 2 ? element("code", {}, part) : part)));
}

export function setSentences(list, label, sentences) {
  update(
    list,
    sentences.filter(Boolean).map((sentence) => prose("li", `${label}: ${sentence}`)),
  );
}

export function terms(pairs) {
  return pairs.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value)),
  );
}
