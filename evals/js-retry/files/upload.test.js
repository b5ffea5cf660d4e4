const assert = require("node:assert");
const test = require("node:test");
const { uploadAll } = require("./upload");

test("names what failed", async () => {
  assert.deepEqual(await uploadAll(["a"], () => Promise.reject(new Error("reset"))), ["a"]);
});
