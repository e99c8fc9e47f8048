# shellcheck shell=bash
# The life of the unit, from its first start to an upgrade, on the real Wi-Fi stack.

unit() { systemctl show manetd --value --property "$1"; }

# replaced PID succeeds once another daemon runs and serves.
replaced() { [[ $(unit MainPID) != "$1" && $(unit SubState) == running ]] && manetd status; }

# set_keys KEY... gives all three nodes a key file, and reloads them.
set_keys() {
	printf '%s\n' "$@" | tee /run/b.key /run/c.key >/etc/manetd/mesh.key
	systemctl reload manetd && systemctl kill --signal HUP peer-b peer-c && sleep 2
}

check_first_start() {
	check "it has a man page and completions" ls /usr/share/man/man1/manetd.1.gz /usr/share/bash-completion/completions/manetd
	check "the unit is enabled" systemctl is-enabled manetd
	check "systemd finds no fault in it" says '^$' systemd-analyze verify --man=no manetd.service
	check "its exposure is at most 2.0" systemd-analyze security --threshold=20 manetd
	tail -n 1 /tmp/output | sed 's/^/       /'
	systemctl start manetd
	check "it does not start without a key" says '^no$' unit ConditionResult
	manetd keygen | tee /run/b.key /run/c.key >/etc/manetd/mesh.key
	check "the key is root's alone" says '^600 root$' stat -c '%a %U' /etc/manetd/mesh.key
	check "it does not start without an interface" not systemctl start manetd
	check "and says so" soon says 'no interface' journalctl --unit manetd
	check "without trying again" says '^failed$' unit SubState
	printf 'interface = ["wlan0"]\nvoters = ["a"]\n' >>/etc/manetd/manetd.toml
	check "b starts" start_peer b
	check "c starts" start_peer c
	echo 'socket-group = "manetd"' >>/etc/manetd/manetd.toml
	check "with both it starts" systemctl start manetd
	check "b holds a lock, as install.md says" says held on b manetd lock door --timeout 1m -- echo held
	check "b becomes a voter" soon manetd voters add b
	check "c becomes a voter" soon manetd voters add c
	check "it runs without privilege" says 'Uid:.[1-9].*CapEff:.0{16}.*Seccomp:.2' cat "/proc/$(unit MainPID)/status"
	check "its group may use the socket" setpriv --reuid=nobody --regid=manetd --clear-groups manetd status
	check "others may not" not setpriv --reuid=nobody --regid=nogroup --clear-groups manetd status
}

check_reload() {
	local old new pid holder
	old=$(</etc/manetd/mesh.key) new=$(manetd keygen) pid=$(unit MainPID)
	manetd lock door -- sh -c 'touch /tmp/held; until [ -e /tmp/done ]; do sleep 1; done' &
	holder=$!
	check "a holds a lock" soon ls /tmp/held
	check "a reload adds a key" set_keys "$old" "$new"
	check "a reload seals with it" set_keys "$new" "$old"
	echo 'log-level = "debug"' >>/etc/manetd/manetd.toml
	check "a reload drops the old key" set_keys "$new"
	check "and takes a log level" soon says 'reloaded keys=1 log_level=DEBUG' journalctl --unit manetd --grep reloaded
	sed -i '/^log-level/d' /etc/manetd/manetd.toml
	echo nonsense >/etc/manetd/mesh.key
	check "a reload with a bad key fails" not systemctl reload manetd
	check "a reload with a good one works again" set_keys "$new"
	check "c is still in reach" soon manetd ping c -c 1
	touch /tmp/done
	check "the lock was held throughout" wait $holder
	check "by the same daemon" says "^$pid\$" unit MainPID
}

check_restarts() {
	local pid fence
	check "a takes a sticky slot" sh -c 'manetd locks define pad --mode sticky && manetd lock pad -- printenv MANETD_FENCE >/tmp/fence'
	fence=$(</tmp/fence)
	pid=$(unit MainPID)
	kill -KILL "$pid"
	check "it is back after kill -9" soon replaced "$pid"
	check "and grants locks" soon manetd lock door --timeout 20s -- true
	pid=$(unit MainPID)
	kill -STOP "$pid"
	check "it is back after a hang" soon replaced "$pid"
	check "which the watchdog found" says 'Watchdog timeout' journalctl --unit manetd --grep Watchdog
	pid=$(unit MainPID)
	check "the package installs over itself" dpkg -i ./manetd_*_amd64.deb
	check "which restarts the daemon" replaced "$pid"
	check "and keeps the sticky slot and its fence" soon says "^$fence\$" manetd lock pad --timeout 20s -- printenv MANETD_FENCE
	check "and the vote" soon manetd doctor
}

check_stop() {
	manetd lock door -- sh -c 'touch /tmp/working; exec sleep 600' 2>/dev/null &
	local holder=$!
	check "a holds a lock" soon ls /tmp/working
	check "the unit stops" systemctl stop manetd
	wait $holder
	check "its holder was told" test $? = 76
	check "the stop was clean" says '^success$' unit Result
	check "and handed over" not says 'without a full hand-over' journalctl "_SYSTEMD_INVOCATION_ID=$1"
	check "c gets the lock" soon on c manetd lock door --timeout 20s -- true
}

# Tells the kernel that its clock is good, as an NTP daemon would: ADJ_MAXERROR | ADJ_STATUS.
discipline_clock() { perl -e '$timex = pack("L x204", 0x14); exit(syscall(159, $timex) < 0)'; }

check_service() {
	check "three radios stand in a chain" add_radios
	check "they join an 802.11s mesh as the manual says" join_radios 802.11s
	check_first_start
	check_two_hops 802.11s
	check_doctor layer2_mesh mesh_fwding=1 mesh_fwding=0 mesh_param
	check_doctor power_save mesh_power_mode=light mesh_power_mode=active mesh_param
	check_reload
	check_restarts
	check "they join an ad hoc network as the manual says" join_radios "Ad hoc"
	check_two_hops "ad hoc"
	systemctl stop peer-b peer-c
	discipline_clock
	check "the unit may ask whether the system clock is on UTC" soon says '"utc": *true' manetd time --json
	check "b starts again" start_peer b
	check "c starts again" start_peer c
	check_stop "$(unit InvocationID)"
	systemctl stop peer-b peer-c
}
