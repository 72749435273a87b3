// Ranks a menu's items by how well they match what the user typed.

export interface SearchItem {
  label: string;
  description: string;
  group: string;
  keywords: string;
}

/** Words that a question contains and that select nothing. */
const STOP_WORDS = new Set(
  "a an and are do does for how i in is it me my of on or show the there to view".split(" "),
);
const FIELD_WEIGHTS = { label: 8, keywords: 4, description: 2, group: 1 } as const;
/** A shorter word has too many neighbours at one edit. */
const MIN_MISSPELLED_LENGTH = 5;

/** Returns lower-case words without accents or a plural's "s". */
function splitWords(text: string): string[] {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words: string[] = plain.match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => word.replace(/(?<=...)ies$/, "y").replace(/(?<=..[^s])s$/, ""));
}

/** Whether one insertion, deletion, substitution or transposition turns `a` into `b`. */
function isOneEditApart(a: string, b: string): boolean {
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  const isTransposed = a[i] === b[i + 1] && a[i + 1] === b[i] && a.slice(i + 2) === b.slice(i + 2);
  return (
    isTransposed ||
    a.slice(i + 1) === b.slice(i + 1) ||
    a.slice(i) === b.slice(i + 1) ||
    a.slice(i + 1) === b.slice(i)
  );
}

function scoreWord(typed: string, word: string): number {
  if (word === typed) return 1;
  if (word.startsWith(typed)) return 0.8;
  return typed.length >= MIN_MISSPELLED_LENGTH && isOneEditApart(typed, word) ? 0.2 : 0;
}

function scoreItem(typed: string, item: SearchItem): number {
  const scores = Object.entries(FIELD_WEIGHTS).flatMap(([field, weight]) =>
    splitWords(item[field as keyof SearchItem]).map((word) => weight * scoreWord(typed, word)),
  );
  return Math.max(0, ...scores);
}

/** Returns the items that match the most words of `query`, best first. */
export function searchItems<Item extends SearchItem>(items: Item[], query: string): Item[] {
  const allWords = splitWords(query);
  const contentWords = splitWords(
    query
      .split(/\s+/)
      .filter((word) => !STOP_WORDS.has(word.toLowerCase()))
      .join(" "),
  );
  const words = contentWords.length ? contentWords : allWords;
  const matches = items.map((item) => {
    const scores = words.map((word) => scoreItem(word, item));
    const isExact = splitWords(item.label).join() === allWords.join();
    const score = isExact ? Number.MAX_VALUE : scores.reduce((sum, each) => sum + each, 0);
    return { item, score, count: scores.filter(Boolean).length };
  });
  const maxCount = Math.max(1, ...matches.map(({ count }) => count));
  return matches
    .filter(({ count }) => count === maxCount)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
