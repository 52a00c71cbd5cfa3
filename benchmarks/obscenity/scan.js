// Usage: node scan.js KEYWORDS TEXTS
// Prints how many lines of TEXTS obscenity flags with KEYWORDS as whole words, and its best time in seconds.

import { readFileSync } from "node:fs";
import { RegExpMatcher, assignIncrementingIds, englishRecommendedTransformers, parseRawPattern } from "obscenity";

// The scan repeats for this long, so that the best time is that of compiled code.
const MIN_TOTAL_SECONDS = 1;

const [keywords, texts] = process.argv.slice(2).map((path) => readFileSync(path, "utf8").split("\n").filter(Boolean));
// Its transformers rewrite digits and symbols in the text, so only alphabetic keywords can match. They also collapse
// repeated letters, to two for b, e, g, l, o and s and to one for the others, so the patterns must do the same.
const patterns = keywords
  .filter((keyword) => /^[a-z ]+$/.test(keyword))
  .map((keyword) => parseRawPattern(`|${keyword.replaceAll(/([^beglos])\1+/g, "$1")}|`));
const matcher = new RegExpMatcher({ blacklistedTerms: assignIncrementingIds(patterns), ...englishRecommendedTransformers });

let flaggedCount = 0;
let bestSeconds = Infinity;
for (let totalSeconds = 0; totalSeconds < MIN_TOTAL_SECONDS; ) {
  const start = performance.now();
  flaggedCount = texts.filter((text) => matcher.hasMatch(text)).length;
  const seconds = (performance.now() - start) / 1000;
  bestSeconds = Math.min(bestSeconds, seconds);
  totalSeconds += seconds;
}
console.log(flaggedCount, bestSeconds);
