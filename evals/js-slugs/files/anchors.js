function slug(heading) {
	return heading
		.toLowerCase()
		.replace(/[’']/g, "")
		.replace(/[^a-z0-9]/g, "-");
}

// One anchor for each of a page’s headings, in order.
function anchors(headings) {
	return headings.map(slug);
}

module.exports = { slug, anchors };
