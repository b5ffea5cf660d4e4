import sys

from sizes import human

CASES = [(size, f"{size} B") for size in range(1000)]
CASES += [(size * 1000, f"{size}.0 kB") for size in range(1, 1000)]
CASES += [(999_960, "1.0 MB")]
CASES += [(size * 10**6, f"{size}.0 MB") for size in range(1, 1000)]
CASES += [(size * 10**9, f"{size}.0 GB") for size in range(1, 1000)]

failures = 0
for number, (size, wanted) in enumerate(CASES, 1):
    shown = human(size)
    failures += shown != wanted
    verdict = "ok" if shown == wanted else f"FAILED: wanted {wanted}, got {shown}"
    print(f"test {number} of {len(CASES)}: human({size}) ... {verdict}")
print(f"{len(CASES) - failures} passed, {failures} failed")
sys.exit(failures > 0)
