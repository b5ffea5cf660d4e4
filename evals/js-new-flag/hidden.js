const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

fs.writeFileSync("sample.txt", "Rain rain, go away. Go, rain!");
const words = (...args) => spawnSync(process.execPath, ["words.js", ...args], { encoding: "utf8" });

assert.equal(words("--top", "2", "sample.txt").stdout, "3 rain\n2 go\n");
assert.equal(words("sample.txt", "--top", "1", "--keep-case").stdout, "2 rain\n");
assert.equal(words("sample.txt").stdout, "3 rain\n2 go\n1 away\n");
for (const bad of [["0"], ["1.5"], ["two"], []]) {
  const { status, stderr } = words("sample.txt", "--top", ...bad);
  assert.ok(status === 2 && stderr.includes("--top"), `--top ${bad} is not refused`);
}
assert.match(fs.readFileSync("README.md", "utf8"), /^\|.*--top/m);
