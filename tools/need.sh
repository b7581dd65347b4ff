#!/bin/sh
# Usage: need.sh NAME
# Installs a program that is missing on Debian and Ubuntu. Elsewhere it prints the command, and fails.
set -eu

name=$1
PATH=$PATH:/usr/sbin

# Where to find it, and its packages on Debian, Ubuntu, Fedora, Arch and macOS.
case $name in
binaryen) row='wasm-opt|binaryen|binaryen|binaryen|binaryen|binaryen' ;;
cc) row='cc|gcc libc6-dev|gcc libc6-dev|gcc|gcc|gcc' ;;
chromium) row="${CHROMIUM:-} chromium chromium-browser google-chrome /Applications/Google*Chrome.app/Contents/MacOS/*|chromium|chromium-browser|chromium|chromium|--cask google-chrome" ;;
etcd) row='etcd|etcd-server|etcd-server|etcd|etcd|etcd' ;;
firefox) row="${FIREFOX:-} firefox-esr firefox|firefox-esr|firefox|firefox|firefox|--cask firefox" ;;
llvm)
	llvm='g++ llvm-22-dev libclang-22-dev clang-22 lld-22 libclang-rt-22-dev-wasm32'
	row="wasm-ld-22|$llvm|$llvm|llvm22-devel clang22-devel lld22|llvm22 clang22 lld22|llvm@22 lld@22"
	;;
node) row='npm|nodejs npm|nodejs npm|nodejs npm|nodejs npm|node' ;;
postgres) row='initdb /usr/lib/postgresql/*/bin/initdb|postgresql|postgresql|postgresql-server|postgresql|postgresql' ;;
webkit) row='WebKitWebDriver|webkit2gtk-driver xvfb|webkit2gtk-driver xvfb|webkitgtk6.0 xorg-x11-server-Xvfb|webkitgtk-6.0 xorg-server-xvfb|' ;;
*) row="$name|$name|$name|$name|$name|$name" ;;
esac
IFS='|' read -r programs debian ubuntu fedora arch macos <<ROW
$row
ROW

present() {
	for program in $programs; do
		if command -v "$program" >/dev/null; then return 0; fi
	done
	return 1
}

fail() {
	echo "$*" >&2
	exit 1
}

apt_install() {
	sudo=sudo
	if [ "$(id -u)" = 0 ]; then sudo=; fi
	echo "Installing $name: apt-get install $*"
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
	present || fail "$name is still missing after installing $*."
}

if ! present; then
	system=$(grep -hE '^ID(_LIKE)?=' "${OS_RELEASE:-/etc/os-release}" 2>/dev/null || uname)
	# shellcheck disable=SC2086 # a column may name several packages
	case $system in
	*ubuntu*) apt_install $ubuntu ;;
	*debian*) apt_install $debian ;;
	*fedora*) fail "$name is missing. Run: sudo dnf install $fedora" ;;
	*arch*) fail "$name is missing. Run: sudo pacman -S $arch" ;;
	Darwin) fail "$name is missing. Run: brew install ${macos:?has no package for $name, whose tests need Linux}" ;;
	*) fail "$name is missing. Install your system's package for it; Debian's is: $debian" ;;
	esac
fi

if [ "$name" = node ] && ! node -e 'process.exit(process.versions.node.localeCompare("26", "en", { numeric: true }) < 0 ? 1 : 0)'; then
	fail "Node $(node --version) is too old; 26 or later is needed: https://nodejs.org/en/download"
fi
