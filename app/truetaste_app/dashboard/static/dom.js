// Building and updating the page. Strings only ever become text nodes, so users' text stays text.

/** Properties that an update carries over to the element already on the page. */
const CARRIED = ["onclick", "figure"];

/** `h("a.chip", {href}, "text")`. The attributes may be left out; empty children are skipped. */
export function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (CARRIED.includes(name)) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(contents));
  return element;
}

/** Change only what differs, so that focus, selection and scrolling survive a live update. */
export function update(parent, contents) {
  const focused = document.activeElement;
  const address = focused.getAttribute("href");
  patchChildren(parent, present(contents));
  if (address && focused.getAttribute("href") !== address) {
    // A new row has pushed the focused link down its list.
    const moved = [...parent.querySelectorAll("a")].find((a) => a.getAttribute("href") === address);
    moved?.focus({ preventScroll: true });
  }
}

function present(contents) {
  return contents.flat(Infinity).filter((child) => child != null && child !== false);
}

function patchChildren(parent, wanted) {
  wanted.forEach((node, at) => {
    const current = parent.childNodes[at];
    if (!current) parent.append(node);
    else if (current.nodeName !== node.nodeName || !current.figure !== !node.figure) {
      current.replaceWith(node);
    } else patch(current, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(current, wanted) {
  if (current instanceof Text) {
    if (current.data !== wanted.data) current.data = wanted.data;
    return;
  }
  for (const name of CARRIED) current[name] = wanted[name];
  if (wanted.figure) {
    current.ariaLabel = wanted.ariaLabel;
    return; // the rest of a chart is Plotly's
  }
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === null) current.removeAttribute(name);
    else if (value !== current.getAttribute(name)) current.setAttribute(name, value);
  }
  patchChildren(current, [...wanted.childNodes]);
}
