const fs = require("node:fs");

function fail(message) {
  console.error(message);
  process.exit(2);
}

const args = process.argv.slice(2);
let keepCase = false;
let file;
while (args.length) {
  const arg = args.shift();
  if (arg === "--keep-case") keepCase = true;
  else if (arg.startsWith("--")) fail("Unknown option.");
  else file = arg;
}
if (!file) fail("Name a file.");

const text = fs.readFileSync(file, "utf8");
const counts = new Map();
for (const word of (keepCase ? text : text.toLowerCase()).match(/\p{L}+/gu) ?? []) {
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
const rows = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1));
for (const [word, count] of rows) console.log(`${count} ${word}`);
