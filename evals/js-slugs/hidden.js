const assert = require("node:assert/strict");
const { slug, anchors } = require(`${process.cwd()}/anchors.js`);

assert.equal(slug("  Crème brûlée: 2 ways! "), "creme-brulee-2-ways");
assert.equal(slug("Who’s there?"), "whos-there");
assert.deepEqual(anchors(["Use", "Set up", "Use", "use"]), ["use", "set-up", "use-2", "use-3"]);
assert.deepEqual(anchors(["Use", "Constructor"]), ["use", "constructor"]);
assert.equal(new Set(anchors(["Step", "Step", "Step 2"])).size, 3);
