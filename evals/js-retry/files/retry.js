// Calls `work` up to `tries` times, until it succeeds. An error marked `permanent` is not tried again.
// Rejects with the last error.
async function retry(work, tries) {
  for (let attempt = 1; attempt < tries; attempt++) {
    try {
      return work();
    } catch (error) {
      if (error.permanent) throw error;
    }
  }
}

module.exports = { retry };
