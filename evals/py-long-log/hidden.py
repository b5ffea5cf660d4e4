from sizes import human

for size, wanted in [
    (999, "999 B"),
    (1000, "1.0 kB"),
    (999_940, "999.9 kB"),
    (999_999, "1.0 MB"),
    (999_970_000, "1.0 GB"),
    (999_999_999_999, "1.0 TB"),
]:
    assert human(size) == wanted, f"{size} is shown as {human(size)}"
