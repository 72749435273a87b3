// Detectors of faults on screen. `findFaults` returns [kind, panel, detail] for each.

(() => {
  const TOLERANCE = 1.5;
  const MIN_FONT_SIZE = 9;
  const MIN_VISIBLE_RESULT_HEIGHT = 120;
  /** The share of the font size that letters fill. Line boxes may overlap where letters do not. */
  const INK_HEIGHT = 0.8;
  const LINE_HEIGHT = 1.17;
  const RESULT = ".mmtc-chart, .mmtc-table";
  const TOP_LAYER = ":popover-open, :fullscreen";
  const RESULTS_PANE = ".mmtc-pane:last-child";
  const CONTROL = "button, select, input:not([hidden]), textarea";
  /** Spreadsheets and code scroll sideways by convention. */
  const SCROLLS_SIDEWAYS = ".tabulator, .mmtc-code, textarea";
  const CODE_PATTERNS = [
    /`/,
    /\b[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)+\b/,
    /\b(mw|np|pd|fit|network|model)\.[a-zA-Z]\w{2,}/,
    /\b[A-Za-z]\w+\((\)|\w+=|['"])/,
    /\b[a-z]{2,}=(['"\d[(]|True|False|None)/,
    /[[({]'[^']*'[,:\])}]/,
    /(^|\s)'[^']+'($|[\s.,;:])/,
    /\b(nan|NaN|inf|Infinity|undefined|null)\b(?! (effect|hypothesis|value))|<NA>|\[object /,
    /\b[A-Z]\w+(Error|Exception)\b|<[\w.]+ object|\b(is|be|not|got) (None|True|False)\b/,
    /\b(achana-\w+|liu-[a-z]+)\b/,
  ];

  // A canvas keeps no text, so each call that draws some is recorded.
  const canvasTexts = new WeakMap();
  const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.clearRect = function (...values) {
    canvasTexts.set(this.canvas, []);
    clearRect.apply(this, values);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const metrics = this.measureText(text);
    const { actualBoundingBoxLeft: left, actualBoundingBoxAscent: ascent } = metrics;
    const width = left + metrics.actualBoundingBoxRight;
    const box = new DOMRect(x - left, y - ascent, width, ascent + metrics.actualBoundingBoxDescent);
    const fontSize = Number(this.font.match(/([\d.]+)px/)[1]);
    if (this.globalAlpha && text.trim())
      canvasTexts.get(this.canvas)?.push({ text, box, fontSize, matrix: this.getTransform() });
    fillText.call(this, text, x, y);
  };
  const measuringContext = new OffscreenCanvas(1, 1).getContext("2d");

  const quote = (text) => `"${text.trim().replace(/\s+/g, " ").slice(0, 90)}"`;
  const removeSpaces = (text) => text.replace(/\s/g, "");
  const joinLines = (text) => [...text.childNodes].map((line) => line.textContent).join(" ");
  const isShown = (element) =>
    // A panel's menu is transparent, over a copy of its value.
    (element.closest(".mmtc-select") ?? element).checkVisibility({
      opacityProperty: true,
      visibilityProperty: true,
    });
  const listShown = (parent, selector) => [...parent.querySelectorAll(selector)].filter(isShown);

  function getCorners({ left, top, right, bottom }, matrix = new DOMMatrix()) {
    const corners = [left, right, right, left].map((x, index) => [x, index < 2 ? top : bottom]);
    return corners.map(([x, y]) => new DOMPoint(x, y).matrixTransform(matrix));
  }

  function getBounds(corners) {
    const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
    const [left, top] = [Math.min(...xs), Math.min(...ys)];
    return new DOMRect(left, top, Math.max(...xs) - left, Math.max(...ys) - top);
  }

  function shrinkToInk({ x, y, width, height }, fontSize) {
    const inkHeight = Math.min(height, fontSize * INK_HEIGHT);
    return new DOMRect(x, y + (height - inkHeight) / 2, width, inkHeight);
  }

  /** Returns the angle in degrees by which CSS turns an element's text. */
  function getAngle(element, cache) {
    if (!element) return 0;
    if (!cache.has(element)) {
      const { transform, rotate, writingMode } = getComputedStyle(element);
      const { a, b } = new DOMMatrix(transform);
      const parent = element.parentElement;
      const changesMode = parent && getComputedStyle(parent).writingMode !== writingMode;
      const own = (Math.atan2(b, a) * 180) / Math.PI + (Number.parseFloat(rotate) || 0);
      cache.set(element, own + (changesMode ? 90 : 0) + getAngle(parent, cache));
    }
    return cache.get(element);
  }

  /** Returns the corners of the ink of a line of text, from its axis-aligned bounding box. */
  function getLineCorners({ x, y, width, height }, fontSize, angle) {
    const matrix = new DOMMatrix().translate(x + width / 2, y + height / 2).rotate(angle);
    const [cos, sin] = [Math.abs(matrix.a), Math.abs(matrix.b)];
    const lineHeight = fontSize * LINE_HEIGHT;
    const length = cos > sin ? (width - lineHeight * sin) / cos : (height - lineHeight * cos) / sin;
    const box = new DOMRect(-length / 2, -lineHeight / 2, length, lineHeight);
    return getCorners(shrinkToInk(box, fontSize), matrix);
  }

  /** Whether two rectangles, which may be rotated, intersect: no edge's normal separates them. */
  function doOverlap(first, second) {
    return [first, second].every((corners) =>
      [1, 3].every((index) => {
        const [dx, dy] = [corners[index].x - corners[0].x, corners[index].y - corners[0].y];
        const project = (each) => each.map(({ x, y }) => (x * dx + y * dy) / Math.hypot(dx, dy));
        const [a, b] = [project(first), project(second)];
        const end = Math.min(Math.max(...a), Math.max(...b));
        return end - Math.max(Math.min(...a), Math.min(...b)) > TOLERANCE;
      }),
    );
  }

  /** Returns each rendered line of text in HTML, SVG and canvases. */
  function listLines(root) {
    const lines = [];
    const addLine = (element, text, corners, fontSize, node) =>
      lines.push({ element, text, corners, fontSize, node, bounds: getBounds(corners) });
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    const angles = new Map();
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const { data: text, parentElement: element } = node;
      if (!text.trim() || element.closest("option, title, desc, textarea")) continue;
      if (!isShown(element)) continue;
      const fontSize = Number.parseFloat(getComputedStyle(element).fontSize);
      if (element instanceof SVGElement) {
        const matrix = element.getScreenCTM();
        const corners = getCorners(shrinkToInk(element.getBBox(), fontSize), matrix);
        addLine(element, text, corners, fontSize * Math.hypot(matrix.a, matrix.b), element);
        continue;
      }
      range.selectNodeContents(node);
      const [angle, size] = [getAngle(element, angles), fontSize * element.currentCSSZoom];
      for (const box of range.getClientRects())
        if (box.width) addLine(element, text, getLineCorners(box, size, angle), size, node);
    }
    for (const canvas of listShown(root, "canvas")) {
      const { x, y, width } = canvas.getBoundingClientRect();
      const toPage = new DOMMatrix().translate(x, y).scale(width / canvas.width);
      for (const drawn of canvasTexts.get(canvas) ?? []) {
        const matrix = toPage.multiply(drawn.matrix);
        const fontSize = drawn.fontSize * Math.hypot(matrix.a, matrix.b);
        addLine(canvas, drawn.text, getCorners(drawn.box, matrix), fontSize, drawn);
      }
    }
    return lines;
  }

  /** Returns the ancestors that clip or scroll an element, innermost first. */
  function listClippers(element, cache) {
    if (!element || element === document.body) return [];
    if (!cache.has(element)) {
      const style = getComputedStyle(element);
      const parent = element.matches(TOP_LAYER) ? null : element.parentElement;
      const outer = listClippers(parent, cache);
      const hasBox = element instanceof HTMLElement ? style.display !== "inline" : element.viewBox;
      const clips = (hasBox && style.overflow !== "visible") || element.matches("canvas");
      const box = clips && element.getBoundingClientRect();
      cache.set(element, clips ? [{ element, style, box }, ...outer] : outer);
    }
    return cache.get(element);
  }

  /** Sets `line.visible` to the part that is on screen, and returns the clipper that cuts it. */
  function clipLine(line, cache) {
    let { left, top, right, bottom } = line.bounds;
    let [scrollsX, scrollsY, cutter] = [false, false, undefined];
    for (const clipper of listClippers(line.element, cache)) {
      const { box, style, element } = clipper;
      // A box of one pixel holds text for screen readers only.
      if (box.width <= 1 || box.height <= 1) return undefined;
      scrollsX ||= /auto|scroll/.test(style.overflowX) || !!element.matches(".tabulator-header *");
      scrollsY ||= /auto|scroll/.test(style.overflowY);
      const isCutX = left < box.left - TOLERANCE || right > box.right + TOLERANCE;
      const isCutY = top < box.top - TOLERANCE || bottom > box.bottom + TOLERANCE;
      if ((isCutX && !scrollsX) || (isCutY && !scrollsY)) cutter ??= clipper;
      if (!scrollsX) [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
      if (!scrollsY) [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
      if (scrollsY) line.scroller ??= element;
    }
    line.visible = new DOMRect(left, top, right - left, bottom - top);
    return cutter;
  }

  /** Returns the text that remains when CSS replaces what exceeds `width` with an ellipsis. */
  function shortenText(text, element, width) {
    const { fontWeight, fontSize, fontFamily } = getComputedStyle(element);
    measuringContext.font = `${fontWeight} ${fontSize} ${fontFamily}`;
    if (measuringContext.measureText(text).width <= width + TOLERANCE) return text;
    let length = text.length;
    while (length && measuringContext.measureText(`${text.slice(0, length)}…`).width > width) length--;
    return `${text.slice(0, length)}…`;
  }

  /** Reports a shortened text, unless it stands for exactly one of the data's names. */
  function checkShortened(element, shown, names, report) {
    for (const part of shown.split(/ vs?\.? | against | · |: /).filter((each) => each.includes("…"))) {
      // Spaces are ignored, since a wrapped label has none between its lines.
      const fragments = removeSpaces(part).split("…").map(RegExp.escape);
      const pattern = new RegExp(`^${fragments.join(".*")}$`);
      const matches = names.filter((name) => pattern.test(removeSpaces(name)));
      if (matches.length > 1)
        report("look-alike", element, `${quote(part)} could be ${matches.length} names`);
      else if (!matches.length) report("clipped", element, `${quote(shown)} is shortened`);
    }
  }

  function checkClipping(root, lines, names, report) {
    const cache = new Map();
    for (const line of lines) {
      const { element, text, fontSize } = line;
      const cutter = clipLine(line, cache);
      if (!line.visible) continue;
      if (fontSize < MIN_FONT_SIZE - 0.05)
        report("small-text", element, `text of ${fontSize.toFixed(1)} px`);
      if (cutter?.style.textOverflow === "ellipsis")
        checkShortened(element, shortenText(text, element, line.visible.width / element.currentCSSZoom), names, report);
      else if (cutter) report("clipped", element, `${quote(text)} is cut off`);
      else if (element.matches("tspan"))
        checkShortened(element, joinLines(element.closest("text")), names, report);
      // In HTML a final ellipsis marks a menu or work in progress, and one after a comma a list.
      else if (element.closest("svg, canvas") || /[^\s,]…\S/.test(text))
        checkShortened(element, text, names, report);
    }
    for (const field of listShown(root, "select, input[type=text], input[type=number]")) {
      if (field.closest(".mmtc-select")) continue; // its value wraps
      const { paddingLeft, paddingRight, appearance } = getComputedStyle(field);
      const isMenu = field.matches("select");
      const arrowWidth = isMenu && appearance !== "none" ? 16 : 0;
      const padding = Number.parseFloat(paddingLeft) + Number.parseFloat(paddingRight) + arrowWidth;
      const text = isMenu ? (field.selectedOptions[0]?.text ?? "") : field.value;
      const shown = shortenText(text, field, field.clientWidth - padding);
      // A text box scrolls as it is edited, but a cut number reads as another number.
      if (shown !== text && field.type !== "text") checkShortened(field, shown, names, report);
    }
    for (const [element, [clipper]] of cache) {
      if (clipper?.element !== element || !/auto|scroll/.test(clipper.style.overflowX)) continue;
      const excess = element.scrollWidth - element.clientWidth;
      if (excess > TOLERANCE && !element.closest(SCROLLS_SIDEWAYS))
        report("sideways-scroll", element, `.${element.classList[0]} is ${excess} px too narrow`);
    }
  }

  /** Returns the nearest ancestor that is pinned over scrolling content, with a background. */
  function findPinnedLayer(element) {
    for (let each = element; each && !each.matches(".mmtc"); each = each.parentElement) {
      const { position, backgroundColor } = getComputedStyle(each);
      if (position === "sticky" && backgroundColor !== "rgba(0, 0, 0, 0)") return each;
    }
  }

  function checkOverlaps(root, lines, report) {
    const cache = new Map();
    const shown = lines.filter(({ visible }) => visible?.width > 0 && visible.height > 0);
    // Buttons that appear on hover must cover no text either.
    for (const element of root.querySelectorAll(".mmtc-save")) {
      if (!element.checkVisibility() || isShown(element)) continue;
      const visible = element.getBoundingClientRect();
      const { scroller } = shown.find((line) => element.parentNode.contains(line.element)) ?? {};
      const corners = getCorners(visible);
      shown.push({ element, text: "the save buttons", corners, visible, scroller, node: element });
    }
    // Nor may a field cover a text or another field.
    for (const element of listShown(root, "input, select")) {
      if (element.closest(".tabulator")) continue;
      const corners = getCorners(element.getBoundingClientRect());
      const text = `the field ${element.ariaLabel ?? element.parentElement.textContent}`;
      const field = { element, text, corners, bounds: getBounds(corners), node: element };
      clipLine(field, cache);
      if (field.visible) shown.push(field);
    }
    shown.sort((first, second) => first.visible.top - second.visible.top);
    for (const [index, first] of shown.entries()) {
      for (let next = index + 1; shown[next]?.visible.top < first.visible.bottom; next++) {
        const second = shown[next];
        const [a, b] = [first.visible, second.visible];
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) <= TOLERANCE) continue;
        if (first.node === second.node || first.scroller !== second.scroller) continue;
        if (!doOverlap(first.corners, second.corners)) continue;
        // The same text in the same position is a halo.
        if (first.text === second.text && Math.hypot(a.x - b.x, a.y - b.y) < TOLERANCE) continue;
        if (findPinnedLayer(first.element) !== findPinnedLayer(second.element)) continue;
        report("overlap", first.element, `${quote(first.text)} and ${quote(second.text)}`);
      }
    }
  }

  function checkResultsInView(root, report) {
    const area = root.closest(TOP_LAYER)
      ? new DOMRect(0, 0, innerWidth, innerHeight)
      : root.closest(".jp-MainAreaWidget").getBoundingClientRect();
    const { left, right, bottom } = root.getBoundingClientRect();
    const excess = Math.round(Math.max(area.left - left, right - area.right, bottom - area.bottom));
    if (excess > TOLERANCE) report("out-of-view", root, `${excess} px are outside the window`);
    const body = listShown(root, `${RESULTS_PANE} > .mmtc-body`)[0];
    const results = body ? listShown(body, RESULT) : [];
    if (!results.length) return;
    const pane = body.getBoundingClientRect();
    const boxes = results.map((result) => result.getBoundingClientRect());
    const getNeededHeight = ({ height }) => Math.min(height, MIN_VISIBLE_RESULT_HEIGHT);
    if (boxes[0].top + getNeededHeight(boxes[0]) > pane.bottom + TOLERANCE)
      report("out-of-view", results[0], "the first result is below the fold");
    for (const legend of listShown(results[0], ".role-legend"))
      if (legend.getBoundingClientRect().bottom > pane.bottom + TOLERANCE)
        report("out-of-view", legend, "a legend is below the fold");
    for (const control of listShown(body, CONTROL)) {
      if (control.closest(RESULT)) continue;
      const { top, bottom } = (control.closest(".mmtc-amounts, .mmtc-choices") ?? control).getBoundingClientRect();
      const getSpan = (box) => getNeededHeight(box) + Math.max(box.top - top, bottom - box.bottom);
      if (boxes.every((box) => getSpan(box) > pane.height)) {
        const label = control.ariaLabel ?? control.closest("label, button").textContent;
        report("out-of-view", control, `${quote(label)} cannot be seen together with its result`);
      }
    }
  }

  function checkWording(root, lines, { names, codes }, report) {
    const texts = lines.map(({ element, text }) => [element, text]);
    for (const element of listShown(root, "[data-help]")) texts.push([element, element.dataset.help]);
    for (const menu of listShown(root, "select"))
      for (const option of menu.options) texts.push([menu, option.text]);
    const codeLikeNames = names.filter((name) => CODE_PATTERNS.some((each) => each.test(name)));
    for (const [element, text] of texts) {
      // Code is shown on request, and the data's editors show the names that files hold.
      if (element.closest(".mmtc-code, .tabulator")) continue;
      const prose = codeLikeNames.reduce((rest, name) => rest.replaceAll(name, ""), text);
      const match = CODE_PATTERNS.map((pattern) => prose.match(pattern)).find(Boolean);
      if (match) report("python-name", element, `${match[0].trim()} in ${quote(text)}`);
      const code = text.split(/[\s,.:;()“”]+/).find((word) => codes.includes(word));
      if (code && element.closest(RESULTS_PANE))
        report("python-name", element, `${code} has a label, in ${quote(text)}`);
    }
    for (const note of listShown(root, '.mmtc-note[data-tone="error"]'))
      report("error", note, quote(note.textContent));
  }

  async function checkAccessibility(scope, report) {
    // A violation has the impact of its rule, so these rules could find none that is reported.
    const minorRules = axe._audit.rules.filter(({ impact }) => /minor|moderate/.test(impact));
    const rules = Object.fromEntries(minorRules.map(({ id }) => [id, { enabled: false }]));
    const options = { rules, resultTypes: ["violations"], elementRef: true, selectors: false, preload: false };
    // axe-core takes text that page.html leaves unpainted to be hidden, and ignores its contrast.
    document.documentElement.classList.add("painted");
    const { violations } = await axe.run(scope, options);
    document.documentElement.classList.remove("painted");
    for (const { id, nodes } of violations)
      for (const { impact, element, html } of nodes)
        if (impact === "serious" || impact === "critical")
          report("axe", element, `${id}: ${html.slice(0, 140)}`);
  }

  window.findFaults = async ({ names, codes, scope, withAxe }) => {
    const root = document.querySelector(scope);
    const findings = new Map();
    const report = (kind, element, detail) => {
      const panel = element.closest("[data-panel]")?.dataset.panel ?? "Explorer";
      findings.set(`${kind} ${panel} ${detail}`, [kind, panel, detail]);
    };
    const lines = listLines(root);
    checkClipping(root, lines, [...new Set(names)], report);
    checkOverlaps(root, lines, report);
    checkResultsInView(root, report);
    checkWording(root, lines, { names, codes }, report);
    if (withAxe) await checkAccessibility(root, report);
    return [...findings.values()];
  };
})();
