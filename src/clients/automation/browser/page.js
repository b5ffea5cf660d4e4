// Runs in a world of its own, so a page's scripts cannot change what it calls. It keeps no state:
// an element's number is its place in the same walk.
(operation, { number, text, across, down, most }) => {
  const CONTROLS = {
    link: "a[href], [role=link]",
    password: "input[type=password], input[autocomplete*=password], input[autocomplete=one-time-code]",
    toggle: "input[type=checkbox], input[type=radio], [role=checkbox], [role=switch], [role=radio]",
    slider: "input[type=range], [role=slider]",
    button: "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])," +
      "[role=button], [role=tab], [role=menuitem], [role=option]",
    choice: "select",
    field: "input, textarea, [contenteditable]:not([contenteditable=false])",
    progress: "progress, [role=progressbar]",
  };
  const isShown = (node) => {
    const box = node.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && node.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  };
  const shown = (selector) => [...document.querySelectorAll(selector)].filter(isShown);
  const ancestry = (node) => (node ? [node, ...ancestry(node.parentElement)] : []);
  const middle = ancestry(document.elementFromPoint(innerWidth / 2, innerHeight / 2));

  const dialog = shown("dialog:modal, [aria-modal=true], [role=alertdialog]").pop() ??
    middle.find((node) => node.matches("dialog, [role=dialog]"));
  const overlay = middle.find((node) => {
    const box = node.getBoundingClientRect();
    return getComputedStyle(node).position === "fixed" && box.width * box.height > 0.9 * innerWidth * innerHeight &&
      shown("a[href], button, input").some((control) => {
        const { x, y } = control.getBoundingClientRect();
        return !node.contains(control) && node.contains(document.elementFromPoint(x + 1, y + 1));
      });
  });

  const roleOf = (node, style) => {
    const named = Object.keys(CONTROLS).find((role) => node.matches(CONTROLS[role]));
    const invitesClicks = node.hasAttribute("onclick") || style.cursor === "pointer";
    const isSmall = () => !node.querySelector("a, button, input, select, textarea") && node.textContent.length < 200;
    return named ?? (invitesClicks && isSmall() && !node.control ? "button" : null);
  };
  const labelOf = (node, role) => {
    const by = document.getElementById(node.getAttribute("aria-labelledby"))?.innerText;
    const isEntry = ["field", "choice", "password"].includes(role);
    const own = isEntry ? "" : node.innerText?.trim() || (role === "button" && node.value) || node.querySelector("img")?.alt;
    const outer = [...(node.labels?.[0]?.childNodes ?? [])].filter((part) => !part.contains(node));
    return own || node.ariaLabel || by || outer.map((part) => part.textContent).join("").trim() || node.placeholder || node.title || "";
  };
  const describe = (node, role) => {
    const isOn = node.checked || node.ariaChecked === "true";
    const values = {
      field: () => node.value ?? node.innerText,
      slider: () => node.value ?? node.ariaValueNow,
      progress: () => node.getAttribute("value") ?? node.ariaValueNow,
      choice: () => node.selectedOptions[0]?.text,
    };
    const states = [
      role === "toggle" && (isOn ? "on" : "off"),
      (node.ariaSelected === "true" || node.ariaPressed === "true") && "selected",
      (node.matches(":disabled") || node.ariaDisabled === "true") && "disabled",
      ["field", "password"].includes(role) && node.getRootNode().activeElement === node && "focused",
    ];
    const name = node.getAttribute("id") || node.getAttribute("name") || "";
    return { node, role, name, label: labelOf(node, role), value: String(values[role]?.() ?? ""), states: states.filter(Boolean) };
  };

  let elements = [];
  let run = null;
  const walk = (node, parent) => {
    if (elements.length >= 10 * most) return;
    if (node.nodeType === Node.TEXT_NODE) {
      // It is listed as its control's label.
      if (parent.control && isShown(parent.control)) return;
      const words = node.data.replace(/\s+/g, " ");
      if (run) run.label += words;
      else if (words.trim() && getComputedStyle(parent).visibility === "visible") {
        elements.push((run = { node: parent, role: "text", label: words }));
      }
      return;
    }
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    const style = getComputedStyle(node);
    const hasBox = style.display !== "contents";
    if (hasBox && !node.checkVisibility({ opacityProperty: true })) return;
    if (node.clientHeight === 0 && style.overflow === "hidden" && style.display !== "inline" && node !== document.body) return;
    const role = roleOf(node, style);
    const caption = node.matches("img, iframe, svg, canvas") && (node.alt || node.title || node.ariaLabel);
    const breaks = role || caption || node.matches("br") || (hasBox && style.display !== "inline");
    if (breaks) run = null;
    if (role) {
      if (isShown(node)) elements.push(describe(node, role));
    } else if (caption) {
      elements.push({ node, role: "text", label: `${node.localName}: ${caption}` });
    } else {
      const slotted = node.assignedNodes?.() ?? [];
      for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) walk(child, node);
    }
    if (breaks) run = null;
  };
  const root = dialog ?? overlay ?? document.body ?? document.documentElement;
  if (root) walk(root, root);
  const firstInView = () => {
    // A fixed header is always in view, and says nothing of how far the page has scrolled.
    const isAbove = ({ node }) => {
      const { top, bottom } = node.getBoundingClientRect();
      return top < 0 && bottom <= 0;
    };
    const firstAbove = scrollY > 0 ? elements.findIndex(isAbove) : -1;
    const index = elements.findIndex((it, at) => at > firstAbove && !isAbove(it));
    return index < 0 ? Math.max(0, elements.length - 1) : index;
  };
  // Of a long page, the part around the view. It moves in steps, so that a short scroll keeps the numbers.
  const start = elements.length > most ? Math.floor(firstInView() / (most / 2)) * (most / 2) : 0;
  elements = elements.slice(start, start + most);

  const target = elements[number - 1]?.node;
  const scrolls = (node) => /auto|scroll/.test(getComputedStyle(node).overflow) &&
    (node.scrollHeight > node.clientHeight || node.scrollWidth > node.clientWidth);
  const scroller = (target ? ancestry(target) : middle).find((node) => node !== document.body && scrolls(node)) ??
    document.scrollingElement ?? document.documentElement;
  const passwords = () => [
    ...document.querySelectorAll(CONTROLS.password),
    ...elements.filter((it) => it.role === "password").map((it) => it.node),
  ];
  const hasFrame = (pattern) => shown("iframe").some((frame) =>
    pattern.test(`${frame.title} ${frame.src}`) && !frame.src.includes("size=invisible"));
  const endless = document.getAnimations()
    .filter(({ effect, playState }) => playState === "running" && effect.getTiming().iterations === Infinity)
    .map(({ effect }) => effect.target).filter((node) => node && isShown(node));
  const spins = (node) => /(^|[^a-z])(spin|(pre)?load|skeleton|shimmer)/.test(
    `${node.id} ${node.getAttribute("class")}`.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase());
  // It fetches more of a list whose rows can be used meanwhile.
  const isFooter = (node) => {
    const { top } = node.getBoundingClientRect();
    return top > 0.8 * innerHeight && elements.filter((it) => it.node.getBoundingClientRect().bottom <= top).length >= 5;
  };
  // Only the page and its outer boxes: smaller things change colour under the pointer.
  const paint = () => [...document.querySelectorAll("html, body, body > :is(div, main), body > div > :is(div, main):only-child")]
    .filter((node) => !endless.includes(node) && (node.matches("html, body") || node.offsetHeight > innerHeight / 2))
    .slice(0, 8).map((node) => getComputedStyle(node))
    .map((style) => [style.color, style.backgroundColor, style.colorScheme, style.filter, style.fontSize]).join();
  const cut = (words = "") => words.slice(0, 1000);
  const listed = () => elements.map(({ role, label, value, name, states }) => ({ role, label: cut(label), value: cut(value), name, states }));

  const operations = {
    look() {
      const status = performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0;
      const signs = {
        captcha: hasFrame(/captcha|turnstile|security challenge/i),
        payment: hasFrame(/payment|card number/i) || shown("input[autocomplete^=cc-]").length > 0,
        dialog,
        overlay,
        busy: document.readyState === "loading" ||
          [...endless.filter(spins), ...shown("[aria-busy=true], progress:indeterminate, [role=progressbar]:not([aria-valuenow])")]
            .some((node) => !isFooter(node)),
        error_page: status >= 400 || location.protocol === "chrome-error:",
      };
      const [left, top] = [scroller.scrollLeft, scroller.scrollTop].map(Math.round);
      return {
        window: [left, top, left + innerWidth, top + innerHeight],
        signs: Object.keys(signs).filter((sign) => signs[sign]),
        first_in_view: firstInView(),
        elements: listed(),
        paint: paint(),
      };
    },
    passwords: () => [passwords().flatMap((field) => [field.value, field.defaultValue]).filter(Boolean), listed()],
    read: () => `${document.title}\n\n${(document.body?.innerText ?? "").slice(0, 2e6)}`,
    inspect() {
      const node = number ? target : document.querySelector(text);
      if (!node) return { problem: "Nothing on the page matches." };
      const copy = document.implementation.createHTMLDocument().importNode(node, true);
      for (const field of [copy, ...copy.querySelectorAll("input")]) {
        if (field.matches(CONTROLS.password)) field.removeAttribute("value");
      }
      const [style, box] = [getComputedStyle(node), node.getBoundingClientRect()];
      const names = ["display", "position", "visibility", "opacity", "color", "background-color", "font", "margin", "padding", "overflow", "z-index"];
      return `${Math.round(box.width)}x${Math.round(box.height)} at ${Math.round(box.x)}, ${Math.round(box.y)}\n` +
        `${names.map((name) => `${name}: ${style.getPropertyValue(name)}`).join("; ")}\n${copy.outerHTML.slice(0, 1e5)}`;
    },
    aim() {
      target.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      const box = target.getClientRects()[0] ?? target.getBoundingClientRect();
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      const hit = target.getRootNode().elementFromPoint(x, y);
      const isOwn = target.contains(hit) || hit?.closest("label")?.control === target;
      // The middle of a paragraph may be a link that the agent did not choose.
      const other = isOwn && elements.find((it) => it.node !== target && it.role !== "text" && it.node.contains(hit));
      if (!isOwn || other) return { problem: `It is covered by <${hit?.localName ?? "nothing"}>.` };
      // There is one tab.
      (target.form ?? target.closest("a"))?.removeAttribute("target");
      return { x, y };
    },
    // Returns whether the text is still to be typed.
    fill() {
      const field = target ?? elements.find((it) => it.states?.includes("focused"))?.node;
      if (!field || field.readOnly) return { problem: field ? "It is read-only." : "No field has the focus." };
      field.focus();
      if (field.getRootNode().activeElement !== field) return { problem: "It does not take the focus." };
      if (!field.matches("select, [type=date], [type=time], [type=month], [type=datetime-local], [type=color]")) {
        if (field.select) field.select();
        else getSelection().selectAllChildren(field);
        return true;
      }
      const options = [...(field.options ?? [])];
      const option = options.find((it) => it.text === text || it.value === text);
      if (field.options && !option) return { problem: `Its choices are: ${options.slice(0, 30).map((it) => it.text).join(", ")}.` };
      field.value = option?.value ?? text;
      for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
      return false;
    },
    scroll: () => scroller.scrollBy({ left: -across * 0.8 * innerWidth, top: -down * 0.8 * innerHeight, behavior: "instant" }),
  };
  return operations[operation]();
}
