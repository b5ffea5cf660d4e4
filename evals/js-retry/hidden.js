const assert = require("node:assert/strict");
const { retry } = require(`${process.cwd()}/retry.js`);
const { uploadAll } = require(`${process.cwd()}/upload.js`);

async function main() {
  const sent = [];
  const send = async (name) => {
    sent.push(name);
    await new Promise(setImmediate);
    if (name === "refused") throw Object.assign(new Error(name), { permanent: true });
    if (name === "lost" || sent.length < 3) throw new Error(name);
  };
  assert.deepEqual(await uploadAll(["slow", "refused", "lost", "fine"], send), ["refused", "lost"]);
  assert.equal(sent.join(" "), "slow slow slow refused lost lost lost fine");
  let tries = 0;
  await assert.rejects(retry(async () => { throw new Error(`try ${++tries}`); }, 2), /try 2/);
  assert.equal(await retry(async () => "done", 1), "done");
}

// A promise that never settles must not count as a pass.
process.exitCode = 1;
main().then(() => (process.exitCode = 0));
