# Keeps the tags that name a release, without their "v".
releases() {
	sed -n 's/^v\([0-9].*\)/\1/p'
}

newest() {
	sort | tail -n 1
}

bump_patch() {
	echo "${1%.*}.$((${1##*.} + 1))"
}
