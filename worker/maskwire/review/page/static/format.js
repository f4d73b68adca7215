// Numbers and times as people read them.

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const UNITS = [["day", 172_800_000, 86_400_000], ["hour", 5_400_000, 3_600_000], ["minute", 60_000, 60_000]];

export const number = new Intl.NumberFormat("en").format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** "5 minutes ago" or "in 23 hours". */
export function fromNow(time) {
  const distance = time - Date.now();
  const [unit, , size] = UNITS.find(([, from]) => Math.abs(distance) >= from) ?? [];
  return unit ? relative.format(Math.round(distance / size), unit) : "just now";
}

/** Indents JSON without parsing its values, which would round long numbers. Other text is left alone. */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}
