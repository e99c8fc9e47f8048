#!/bin/bash
# Usage: scripts/package.sh [amd64] [arm64] [armv7]
# Writes a static binary and a .deb for each architecture (default: all) to dist/.
# VERSION names the build; by default it follows from the last tag and the commit.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
declare -A go_arch=([amd64]=amd64 [arm64]=arm64 [armv7]=arm)
declare -A deb_arch=([amd64]=amd64 [arm64]=arm64 [armv7]=armhf)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# describe prints a version that dpkg sorts after those of earlier commits.
describe() {
	local tag version
	tag=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null) || tag=v0.0.0
	version=${tag#v}
	version=${version/-/\~} # 1.0.0~rc1 comes before 1.0.0
	if [[ $(git rev-parse --quiet --verify "$tag^{commit}") != "$(git rev-parse HEAD)" ]]; then
		version+=$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=+git%cd.%h)
	fi
	git diff --quiet HEAD || version+=+dirty
	echo "$version"
}

build() { go build -trimpath -ldflags "-s -w -X manetd/internal/build.release=$VERSION" -o "$1" ./cmd/manetd; }

# licences prints those of all that the binary holds: Go, modules and the pages' scripts.
licences() {
	local name dir file
	{
		echo "Go $(go env GOROOT)"
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/manetd | sort -u
		for dir in internal/*/third_party/*/; do echo "$(basename "$dir") $dir"; done
	} | while read -r name dir; do
		for file in "$dir"/{LICEN[CS]E,COPYING,NOTICE}*; do
			[[ ! -f $file ]] || printf '==== %s\n\n%s\n\n' "$name" "$(<"$file")"
		done
	done
}

(($# > 0)) || set -- amd64 arm64 armv7
for arch; do
	[[ -n $arch && -n ${go_arch[$arch]:-} ]] || die "cannot build for '$arch': name amd64, arm64 or armv7"
done
[[ -e .git || -n ${VERSION:-} && -n ${MAINTAINER:-} ]] || die "this is no git checkout: set VERSION=1.2.3 and MAINTAINER='Name <address>'"
VERSION=${VERSION:-$(describe)}
[[ $VERSION =~ ^[0-9][0-9A-Za-z.+~]*$ ]] || die "'$VERSION' is no version for a .deb: start with a digit, and use letters, digits and . + ~"
MAINTAINER=${MAINTAINER:-$(git log -1 --format='%cn <%ce>')}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
STAGE=$(mktemp -d)
trap 'rm -rf "$STAGE"' EXIT
export VERSION MAINTAINER SOURCE_DATE_EPOCH STAGE CGO_ENABLED=0

GOBIN=$STAGE go install -trimpath "$nfpm"
build "$STAGE/host"
"$STAGE/host" manual | gzip -9n >"$STAGE/manetd.1.gz"
for shell in bash zsh fish; do
	"$STAGE/host" completion $shell >"$STAGE/$shell"
done

mkdir -p dist
licences >dist/THIRD-PARTY-LICENCES
for arch; do
	GOOS=linux GOARCH=${go_arch[$arch]} GOARM=7 build "$STAGE/manetd"
	rm -f dist/manetd_*_"${deb_arch[$arch]}.deb"
	DEB_ARCH=${deb_arch[$arch]} "$STAGE/nfpm" package --config scripts/deb/nfpm.yaml --packager deb --target dist/
	mv "$STAGE/manetd" "dist/manetd-linux-$arch"
done
(cd dist && sha256sum manetd* >SHA256SUMS)
