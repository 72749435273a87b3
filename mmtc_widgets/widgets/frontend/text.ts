// Measures, wraps and shortens labels in the font that the page really has.

import { useLayoutEffect, useState } from "preact/hooks";

export type Measure = (text: string) => number;

const ELLIPSIS = "…";
/** The shortest run of characters that is worth keeping beside an ellipsis. */
const MIN_FRAGMENT_LENGTH = 3;

let context: OffscreenCanvasRenderingContext2D | undefined;

/** Returns a function that gives a text's width in pixels, in an element's font family. */
export function createMeasure(element: Element | null, size: number, weight = 400): Measure {
  const family = (element && getComputedStyle(element).fontFamily) || "sans-serif";
  const widths = new Map<string, number>();
  return (text) => {
    let width = widths.get(text);
    if (width === undefined) {
      context ??= new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
      context.font = `${weight} ${size}px ${family}`;
      width = context.measureText(text).width;
      widths.set(text, width);
    }
    return width;
  };
}

/** Returns an element's inner size in CSS pixels, or undefined until it has one. */
export function useElementSize(ref: { current: HTMLElement | null }) {
  const [size, setSize] = useState<[width: number, height: number]>();
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const update = () =>
      element.clientWidth && setSize([element.clientWidth, element.clientHeight]);
    const observer = new ResizeObserver(update);
    observer.observe(element);
    update();
    return () => observer.disconnect();
  }, []);
  return size;
}

/** Breaks text as CSS does: at spaces and after hyphens, or else within a word that is too long. */
export function wrapText(text: string, width: number, measure: Measure) {
  const lines = [""];
  const append = (piece: string) => {
    const line = lines[lines.length - 1];
    if (line && measure((line + piece).trimEnd()) > width) lines.push(piece);
    else lines[lines.length - 1] += piece;
  };
  for (const word of text.split(/(?<=\s)(?=\S)|(?<=\p{L}[-…])(?=\p{L})/u)) {
    if (measure(word.trimEnd()) <= width) append(word);
    else {
      if (lines[lines.length - 1]) lines.push("");
      for (const character of word) append(character);
    }
  }
  return lines.map((line) => line.trimEnd());
}

/** Whether `text` starts with the first fragment, ends with the last and holds the others between. */
function matchesFragments(text: string, fragments: string[]) {
  const [first, last] = [fragments[0], fragments[fragments.length - 1]];
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  const middle = text.slice(first.length, text.length - last.length);
  return fragments.slice(1, -1).every((fragment) => middle.includes(fragment));
}

/** Returns the ways to leave out whole words, of which at most `length` characters remain. */
function listWordCuts(text: string, length: number) {
  const words = text.split(" ");
  const cuts = words.flatMap((_, head) =>
    words
      .slice(head + 1)
      .map((_, dropped) => [words.slice(0, head), words.slice(head + 1 + dropped)])
      .map((fragments) => fragments.map((each) => each.join(" "))),
  );
  const getLength = ([head, tail]: string[]) => head.length + tail.length;
  return cuts
    .filter((cut) => cut[0] && getLength(cut) <= length && getLength(cut) > length / 2)
    .sort((a, b) => getLength(b) - getLength(a));
}

/** Yields the ways to keep `length` characters of a text, the most readable first. */
function* listCharacterCuts(characters: string[], length: number) {
  const join = (start: number, end?: number) => characters.slice(start, end).join("").trim();
  const total = characters.length;
  const heads = Array.from({ length: length + 1 }, (_, head) => head);
  heads.sort((a, b) => Math.abs(a - length / 2) - Math.abs(b - length / 2));
  for (const head of heads) yield [join(0, head), join(total - length + head)];
  // Names that share both ends differ in the middle.
  const size = Math.floor(length / 3);
  for (let head = size; head >= MIN_FRAGMENT_LENGTH; head--)
    for (let start = head + 1; start < total - length + head; start++) {
      const tail = length - 1 - size - head;
      yield [join(0, head), join(start, start + size), join(total - tail)];
    }
}

/**
 * Returns a function that shortens a name until it wraps into `lineCount` lines.
 *
 * Surplus text is replaced with an ellipsis where that leaves the name unlike every other one.
 * `isDistinct` is false if no such cut was found.
 */
export function createFitter(names: string[], width: number, lineCount: number, measure: Measure) {
  const cache = new Map<string, { text: string; isDistinct: boolean }>();
  const doesFit = (text: string) => wrapText(text, width, measure).length <= lineCount;

  function fit(name: string) {
    if (doesFit(name)) return { text: name, isDistinct: true };
    const characters = [...name];
    const isDistinct = (fragments: string[]) =>
      names.every((other) => other === name || !matchesFragments(other, fragments));
    const maxLength = Math.floor((characters.length * width * lineCount) / measure(name));
    for (const fragments of listWordCuts(name, maxLength)) {
      const text = fragments.join(`${ELLIPSIS} `);
      if (doesFit(text) && isDistinct(fragments)) return { text, isDistinct: true };
    }
    let fallback: string | undefined;
    for (let length = Math.min(maxLength, characters.length - 1); length > maxLength / 2; length--)
      for (const fragments of listCharacterCuts(characters, length)) {
        if (fallback && !isDistinct(fragments)) continue;
        const text = fragments.join(ELLIPSIS);
        // Other cuts of this length would fit no better, and read worse.
        if (!doesFit(text)) break;
        if (isDistinct(fragments)) return { text, isDistinct: true };
        fallback = text;
      }
    return { text: fallback ?? `${characters[0]}${ELLIPSIS}`, isDistinct: false };
  }

  return (name: string) => {
    const fitted = cache.get(name) ?? fit(name);
    cache.set(name, fitted);
    return fitted;
  };
}
