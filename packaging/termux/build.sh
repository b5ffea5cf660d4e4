# shellcheck shell=bash disable=SC2034
# Linked as packages/thumb/build.sh, this builds the checkout that it is in. A release's copy names its archive.
_CHECKOUT=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../..")
TERMUX_PKG_HOMEPAGE="file://$_CHECKOUT"
TERMUX_PKG_DESCRIPTION="Coding agent for Android phones"
TERMUX_PKG_LICENSE="MIT"
TERMUX_PKG_MAINTAINER="The thumb contributors"
TERMUX_PKG_VERSION="0.2.0"
TERMUX_PKG_SRCURL="git+file://$_CHECKOUT"
TERMUX_PKG_SHA256=SKIP_CHECKSUM
TERMUX_PKG_DEPENDS="git, zlib"
TERMUX_PKG_RECOMMENDS="termux-api"
TERMUX_PKG_BUILD_IN_SRC=true
TERMUX_PKG_AUTO_UPDATE=true

termux_step_pre_configure() {
	termux_setup_rust
}

termux_step_make() {
	cargo build --jobs "$TERMUX_PKG_MAKE_PROCESSES" --target "$CARGO_TARGET_NAME" --release --locked
	if [[ "$TERMUX_ON_DEVICE_BUILD" != "true" ]]; then
		# thumb prints its own completions and man page, so one has to run on the builder.
		env -u CC -u CXX -u AR -u CFLAGS -u CPPFLAGS -u LDFLAGS -u RUSTFLAGS -u PKG_CONFIG -u PKG_CONFIG_LIBDIR \
			cargo build --jobs "$TERMUX_PKG_MAKE_PROCESSES" --locked
	fi
}

termux_step_make_install() {
	local binary="target/$CARGO_TARGET_NAME/release/thumb" native=target/debug/thumb
	[[ "$TERMUX_ON_DEVICE_BUILD" != "true" ]] || native=$binary
	sh packaging/stage.sh termux "$TERMUX_PREFIX" "$binary" "$native"
}
