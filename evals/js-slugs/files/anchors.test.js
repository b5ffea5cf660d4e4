const assert = require("node:assert");
const test = require("node:test");
const { slug } = require("./anchors");

test("drops apostrophes", () => assert.equal(slug("What’s new"), "whats-new"));
test("drops accents", () => assert.equal(slug("Café – Menü"), "cafe-menu"));
