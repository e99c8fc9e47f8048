# Read by scripts/package.sh, from the top of the checkout.
name: manetd
arch: ${DEB_ARCH}
version: ${VERSION}
version_schema: none
section: net
priority: optional
maintainer: ${MAINTAINER}
description: |-
  coordination on a moving multi-hop radio network
  Locks, broadcast, queries and time for devices that meet over ad hoc Wi-Fi.
  One binary is the daemon, its client, a simulator and a lab.
depends: [passwd, init-system-helpers, util-linux]
suggests: [iw, iproute2]
umask: 0o022
contents:
  - {src: "${STAGE}/manetd", dst: /usr/bin/manetd, expand: true}
  - {src: "${STAGE}/manetd.1.gz", dst: /usr/share/man/man1/manetd.1.gz, expand: true}
  - {src: "${STAGE}/bash", dst: /usr/share/bash-completion/completions/manetd, expand: true}
  - {src: "${STAGE}/zsh", dst: /usr/share/zsh/vendor-completions/_manetd, expand: true}
  - {src: "${STAGE}/fish", dst: /usr/share/fish/vendor_completions.d/manetd.fish, expand: true}
  - {src: configs/systemd/manetd.service, dst: /lib/systemd/system/manetd.service}
  - {src: configs/manetd.toml, dst: /usr/share/manetd/manetd.toml}
  - {src: configs/grafana/manetd.json, dst: /usr/share/manetd/grafana/manetd.json}
  - {src: configs/prometheus, dst: /usr/share/manetd/prometheus, type: tree}
  - {src: configs/scenarios, dst: /usr/share/manetd/scenarios, type: tree}
  - {src: scripts/netns, dst: /usr/share/manetd/netns, type: tree}
  - {src: dist/THIRD-PARTY-LICENCES, dst: /usr/share/doc/manetd/THIRD-PARTY-LICENCES}
  - {src: docs, dst: /usr/share/doc/manetd/docs, type: tree}
  # So that the pages' links to ../configs and ../scripts/netns hold.
  - {src: ../../manetd, dst: /usr/share/doc/manetd/configs, type: symlink}
  - {src: ../../manetd, dst: /usr/share/doc/manetd/scripts, type: symlink}
scripts:
  postinstall: scripts/deb/postinst
  preremove: scripts/deb/prerm
  postremove: scripts/deb/postrm
