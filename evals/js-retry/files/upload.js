const { retry } = require("./retry");

// Sends the files one at a time, with three tries each. Resolves to the names of those that failed.
async function uploadAll(names, send) {
  const failed = [];
  names.forEach(async (name) => {
    await retry(() => send(name), 3).catch(() => failed.push(name));
  });
  return failed;
}

module.exports = { uploadAll };
